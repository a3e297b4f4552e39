#!/bin/bash
# Builds and runs the packages in scripts/consumers outside the checkout, with Keyberth as a git dependency.
# Arguments are passed on to `swift build` and `swift test`.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fail() { echo "FAILED: $*" >&2; exit 1; }

# One build folder, so that the packages with the same traits compile Keyberth once.
flags=(--scratch-path "$work/build" --cache-path "$work/cache" "$@")
bin=$work/build/debug
run() { env -i "HOME=$work/home" "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}" "$@"; }
c_modules() { find "$work/build" -regextype egrep -regex '.*/C(Sodium|Keyutils|SQLite|Secret|Postgres)-.*\.pcm'; }

# usage: swift_block FILE TEXT, which prints the Swift block that holds TEXT.
swift_block() {
    awk -v text="$2" '
        /^```/ { if (inside && index(block, text)) { printf "%s", block; found = 1; exit }
                 inside = $0 == "```swift"; block = ""; next }
        { block = block $0 "\n" }
        END { exit !found }' "$1" || fail "$1 has no Swift block with '$2'"
}

# A release of the working tree, so that uncommitted changes are checked too.
mkdir "$work/Keyberth" "$work/home"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -xC "$work/Keyberth"
release() { git -C "$work/Keyberth" -c user.name=check -c user.email=check@localhost -c commit.gpgSign=false \
    -c tag.gpgSign=false "$@"; }
release init -q
release add -A
release commit -qm Release
release tag 1.0.0
cp -r scripts/consumers/. "$work"
sed -i "s|KEYBERTH_URL|file://$work/Keyberth|" "$work"/{Widget,Plugin,FirstProgram}/Package.swift

echo "A widget, with every trait off"
swift build --package-path "$work/Widget" "${flags[@]}" &>"$work/log" || fail "$(cat "$work/log")"
if grep -i warning "$work/log"; then fail "it builds with warnings"; fi
[ -z "$(c_modules)" ] || fail "it read the headers of a C library: $(c_modules)"
libraries=$(ldd "$bin/Widget")
if grep -E 'libsqlite|libsodium|libglib|libsecret|libpq|libkeyutils' <<<"$libraries"; then fail "it links these"; fi
[ "$(run "$bin/Widget")" = "Walks: 3" ] || fail "it does not show its snapshot"

echo "A backend of its own, with the store and the test in docs/development/writing-a-plugin.md"
swift_block docs/development/writing-a-plugin.md "actor MyStore" >"$work/Plugin/Tests/MyStore.swift"
swift_block docs/development/writing-a-plugin.md myBackendConforms >"$work/Plugin/Tests/Conformance.swift"
HOME_FOR_TEST=$work/home swift test --package-path "$work/Plugin" --disable-xctest "${flags[@]}" &>"$work/log" ||
    fail "$(cat "$work/log")"
grep 'myBackendConforms() passed' "$work/log" || fail "the test did not run: $(cat "$work/log")"

echo "The first program in README.md"
mkdir "$work/FirstProgram/Sources"
swift_block README.md BrowserSessions >"$work/FirstProgram/Sources/main.swift"
swift build --package-path "$work/FirstProgram" "${flags[@]}" &>"$work/log" || fail "$(cat "$work/log")"
# This shows that the widget's check would have noticed them.
[ -n "$(c_modules)" ] || fail "the build folder does not show which C headers were read"
output=$(run "$bin/FirstProgram")
[ "$output" = '["boots"]' ] || fail "it printed '$output'"
echo "All three outside packages work."
