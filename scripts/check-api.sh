#!/bin/bash
# Fails if public API has been removed or changed since the commit named in .ci/api-baseline.
# Arguments are passed on to `swift package`.
set -euo pipefail
cd "$(dirname "$0")/.."
baseline=$(<.ci/api-baseline)
if ! git cat-file -e "$baseline^{commit}" 2>/dev/null; then
    echo "The commit in .ci/api-baseline is not in this clone. If it is shallow, run: git fetch --unshallow" >&2
    exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if ! swift package "$@" diagnose-api-breaking-changes "$baseline" 2>&1 | tee "$work/report"; then
    # A module that could not be compared has no breakage to show.
    if grep -q '^error:' "$work/report"; then exit 1; fi
    scripts/public-breakages.py .build/*/apidiff/"$baseline" <"$work/report"
fi

source scripts/library-flags.sh
# The compiler refuses one module cache under two paths.
build=$(realpath .build/debug)
for dump in .build/*/apidiff/"$baseline"/*.json; do
    swift api-digester -dump-sdk -abort-on-module-fail -module "$(basename "$dump" .json)" -o "$work/${dump##*/}" \
        -I "$build/Modules" -module-cache-path "$build/ModuleCache" "${library_flags[@]}"
done
scripts/hidden-declarations.py "${dump%/*}" "$work"
