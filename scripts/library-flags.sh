# shellcheck shell=bash
# Sourced by scripts that run a compiler tool on the built modules: where the C libraries' headers are.
library_flags=()
for map in Sources/C*/module.modulemap; do library_flags+=(-Xcc "-fmodule-map-file=$PWD/$map"); done
for folder in $(pkg-config --cflags-only-I libpq); do library_flags+=(-Xcc "$folder"); done
