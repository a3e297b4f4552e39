#!/bin/bash
# Fails if a folder of the domain uses one that comes after it, if the domain is tied to Linux, or if a plugin
# could see more than an outside one.
# The compiler decides: each folder must type-check with only those before it.
# usage: scripts/check-layers.sh BUILD-FOLDER
set -euo pipefail
build=$(realpath "${1:?usage: $0 BUILD-FOLDER}")
cd "$(dirname "$0")/.."
fail() { echo "FAILED: $*" >&2; exit 1; }

domain=Sources/Keyberth
layers=(Values Encoding Configuration Backend Items Snapshots Sessions Maintenance Stores)
# SwiftPM names a package after its folder, and `package` declarations are visible only under that name.
package=$(basename "$PWD" | tr '[:upper:]' '[:lower:]' | tr -c '[:alnum:]\n' _)

files=()
for layer in "${layers[@]}"; do
    mapfile -t -O "${#files[@]}" files < <(find "$domain/$layer" -name '*.swift')
    # The build has checked the whole.
    [ "$layer" != "${layers[-1]}" ] || break
    swiftc -typecheck -whole-module-optimization -swift-version 6 -module-name Keyberth -package-name "$package" \
        -enable-upcoming-feature InternalImportsByDefault -suppress-warnings -I "$build/Modules" \
        -module-cache-path "$build/ModuleCache" "${files[@]}" || fail "$domain/$layer uses a folder that comes after it"
done
[ "${#files[@]}" = "$(find "$domain" -name '*.swift' | wc -l)" ] || fail "$domain has a Swift file in no layer"
if grep -E 'import (Glibc|Musl|Darwin)' "${files[@]}"; then fail "the domain imports a C library; use KeyberthSystem"; fi
if grep -l 'import FoundationEssentials' "${files[@]}" | xargs grep -L 'canImport(FoundationEssentials)' | grep .; then
    fail "these files do not fall back to Foundation where FoundationEssentials is missing"
fi
swift package --scratch-path "$build/manifest" dump-package | python3 -c '
import json, sys
root = json.load(sys.stdin)
products = {name for product in root["products"] for name in product["targets"]}
targets = {target["name"]: target for target in root["targets"]}
plugins = [name for name, target in targets.items() if target.get("path", "").startswith("Plugins/")]
assert plugins, "no target is under Plugins/"
for name in plugins:
    assert not targets[name]["packageAccess"], f"{name} has package access"
    needed = [next(iter(dependency.values()))[0] for dependency in targets[name]["dependencies"]]
    plugins += [other for other in needed if other not in products and targets[other]["type"] != "system"]
' || fail "a plugin, or a module that is no product and that it needs, can use the package's internals"
echo "Each of the ${#layers[@]} layers uses only those before it."
