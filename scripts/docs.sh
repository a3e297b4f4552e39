#!/bin/bash
# Builds a DocC archive for each module of a library product. A warning, or a public declaration with no doc comment, fails it.
# usage: scripts/docs.sh FOLDER-OF-A-DEBUG-BUILD OUTPUT-FOLDER
set -euo pipefail
build=$(realpath "${1:?usage: $0 FOLDER-OF-A-DEBUG-BUILD OUTPUT-FOLDER}")
output=$(realpath -m "${2:?the output folder is missing}")
cd "$(dirname "$0")/.."
source scripts/library-flags.sh

query() { python3 -c "import json, sys; root = json.load(sys.stdin); print($1)"; }
target=$(swiftc -print-target-info | query 'root["target"]["triple"]')
modules=$(swift package --scratch-path "$output/manifest" dump-package |
    query '*(name for product in root["products"] if "library" in product["type"] for name in product["targets"])')

status=0
for module in $modules; do
    graphs=$output/symbols/$module
    rm -rf "$graphs" "$output/$module.doccarchive"
    mkdir -p "$graphs"
    swift symbolgraph-extract -module-name "$module" -target "$target" -I "$build/Modules" "${library_flags[@]}" \
        -module-cache-path "$build/ModuleCache" -skip-synthesized-members -skip-inherited-docs \
        -emit-extension-block-symbols -output-dir "$graphs"
    scripts/check-doc-comments.py "$graphs"/*.json || status=1
    catalog=$(find Sources Plugins -type d -name "$module.docc")
    docc convert ${catalog:+"$catalog"} --additional-symbol-graph-dir "$graphs" --warnings-as-errors \
        --fallback-display-name "$module" --fallback-bundle-identifier "$module" \
        --output-path "$output/$module.doccarchive" || status=1
done
[ $status = 0 ] || exit 1
echo "The reference is in $output."
