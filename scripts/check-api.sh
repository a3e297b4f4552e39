#!/bin/bash
# Fails if public API has been removed or changed since the commit named in .ci/api-baseline.
# The tool does not notice a declaration that goes from public to package: look for that in review.
# Arguments are passed on to `swift package`.
set -euo pipefail
cd "$(dirname "$0")/.."
baseline=$(<.ci/api-baseline)
if ! git cat-file -e "$baseline^{commit}" 2>/dev/null; then
    echo "The commit in .ci/api-baseline is not in this clone. If it is shallow, run: git fetch --unshallow" >&2
    exit 1
fi
report=$(mktemp)
trap 'rm -f "$report"' EXIT
if swift package "$@" diagnose-api-breaking-changes "$baseline" 2>&1 | tee "$report"; then exit 0; fi
# A module that could not be compared has no breakage to show.
if grep -q '^error:' "$report"; then exit 1; fi
scripts/public-breakages.py .build/*/apidiff/"$baseline" <"$report"
