#!/bin/bash
# Type-checks Fuzz/, which is no target of the package, against a debug build.
# usage: scripts/check-fuzz-targets.sh FOLDER-OF-THE-BUILD
set -euo pipefail
build=$(realpath "${1:?usage: $0 FOLDER-OF-THE-BUILD}")
cd "$(dirname "$0")/.."
source scripts/library-flags.sh
swiftc -typecheck -swift-version 6 -warnings-as-errors -parse-as-library -whole-module-optimization -module-name Fuzz \
    -I "$build/Modules" -module-cache-path "$build/ModuleCache" "${library_flags[@]}" Fuzz/*.swift
