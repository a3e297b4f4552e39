#!/bin/bash
# Links Fuzz/ with an instrumented build of the package, and runs each target. `make fuzz` makes that build.
# Fuzz/ is no target of the package, because its @testable imports would break release builds.
# FUZZ_JOBS targets run at once, by default one for each core.
# usage: scripts/fuzz.sh FOLDER-OF-THE-BUILD SECONDS [TARGET...]
set -euo pipefail
build=$(realpath "${1:?usage: $0 FOLDER-OF-THE-BUILD SECONDS [TARGET...]}")
seconds=${2:?the number of seconds is missing}
shift 2
cd "$(dirname "$0")/.."
source scripts/library-flags.sh
work=.build/fuzz
fuzzer=$work/keyberth-fuzz
mkdir -p "$work"

objects=()
for module in Keyberth Keyberth{System,PluginKit,Sealing,Bus,Files,Backup,OAuth,Audit,Logind,Server,CLI} \
    Keyberth{Vault,SecretService,Preferences,Postgres,TPM,Portal,Polkit}; do
    while read -r source; do objects+=("$build/$module.build/${source##*/}.o"); done < <(
        find {Sources,Plugins} -path "*/$module/*.swift")
done
if [[ $(nm -u "${objects[@]}") != *__sanitizer_cov* ]]; then
    echo "The build in $build has no coverage counters, so the fuzzer would be blind." >&2
    exit 1
fi
swiftc -O -g -swift-version 6 -parse-as-library -whole-module-optimization -sanitize=fuzzer,address -use-ld=lld \
    -module-name Fuzz -I "$build/Modules" -module-cache-path "$build/ModuleCache" "${library_flags[@]}" \
    Fuzz/*.swift "${objects[@]}" -o "$fuzzer"
# With -g, the compiler leaves its module in the current folder.
rm -f Fuzz-1.swift{doc,module,sourceinfo}

export ASAN_OPTIONS=detect_leaks=0:malloc_context_size=2 SWIFT_BACKTRACE=enable=no
row='%-18s %10s %8s  %s\n'
fuzz() {
    local target=$1 log=$work/$1.log result=ok
    mkdir -p "$work/corpus/$target"
    KEYBERTH_FUZZ_TARGET=$target KEYBERTH_FUZZ_SEEDS=$work/corpus/$target "$fuzzer" "$work/corpus/$target" \
        -max_total_time="$seconds" -timeout=10 -malloc_limit_mb=64 -max_len=4096 -print_funcs=0 -print_final_stats=1 \
        -artifact_prefix="$work/$target-" &>"$log" || result="FAILED: see $log"
    # shellcheck disable=SC2059
    printf "$row" "$target" "$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" \
        "$(sed -n 's/.* cov: \([0-9]*\) .*/\1/p' "$log" | tail -n 1)" "$result"
    [ "$result" = ok ]
}
export -f fuzz
export work fuzzer seconds row

targets=${*:-$("$fuzzer")}
# shellcheck disable=SC2059
printf "$row" target inputs edges result
xargs --max-args=1 --max-procs="${FUZZ_JOBS:-$(nproc)}" bash -c 'fuzz "$1"' fuzz <<<"$targets" || exit 1
