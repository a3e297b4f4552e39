#!/bin/bash
# Builds the command and the test worker of release 1.0.0 into .build/release-1.0.0, unless they are there.
set -euo pipefail
cd "$(dirname "$0")/.."
commit=7ae2a8b
folder=$PWD/.build/release-1.0.0
[ ! -e "$folder/ready" ] || exit 0
if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "Release 1.0.0, commit $commit, is not in this clone. If it is shallow, run: git fetch --unshallow" >&2
    exit 1
fi

echo "Building release 1.0.0 in $folder" >&2
rm -rf "$folder"
mkdir -p "$folder/source"
git archive "$commit" | tar -xC "$folder/source"
if ! swift build --package-path "$folder/source" -debug-info-format none &>"$folder/log"; then
    cat "$folder/log" >&2
    exit 1
fi
mv "$folder"/source/.build/debug/{keyberth,KeyberthTestWorker} "$folder"
rm -rf "$folder/source" "$folder/log"
touch "$folder/ready"
