#!/bin/bash
# Builds the example, and checks it against a Redis of its own, from temporary homes that stand for machines.
# Arguments are passed on to `swift build`.
set -euo pipefail
cd "$(dirname "$0")"

fail() { echo "FAILED: $*" >&2; exit 1; }
command -v redis-server >/dev/null || fail "there is no redis-server. Run scripts/setup.sh check."
swift build "$@"
bin=$(swift build "$@" --show-bin-path)

root=$(mktemp -d)
app=com.example.walks
keys=keyberth:$app
password=password-81d3e0
groups='"group.walks"'
server= child=

# The variable `machine` names the home. `launch` replaces its shell, so that $! is the program's own id.
launch() {
    exec env -i "HOME=$root/$machine" "KEYBERTH_APP=$app" "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}" "$bin/$1" "${@:2}"
}
on() { (machine=$1 launch keyberth-redis "${@:2}"); }
redis() { REDISCLI_AUTH=$password redis-cli -s "$root/socket" "$@"; }
end() { kill -9 "$1" 2>/dev/null || true; wait "$1" 2>/dev/null || true; }
prints() { found=$("${@:2}") && [ "$found" = "$1" ]; }
is() { prints "$@" || fail "'${*:2}' prints '$found', not '$1'"; }
eventually() {
    for _ in $(seq 600); do if "$@" 2>/dev/null; then return; fi; sleep 0.05; done
    fail "waited in vain for: $*"
}
# usage: refused CODE MACHINE ARGUMENTS, where CODE is the error's code in JSON
refused() {
    if on "${@:2}" --json >/dev/null 2>"$root/error"; then fail "'${*:2}' succeeded"; fi
    grep -qF "\"code\":\"$1\"" "$root/error" || fail "'${*:2}' is not $1: $(cat "$root/error")"
    if grep -qF "$password" "$root/error"; then fail "the error of '${*:2}' holds the password"; fi
}
says() { grep -qF -- "$1" "$root/error" || fail "the error does not say '$1': $(cat "$root/error")"; }
start() {
    redis-server --port 0 --unixsocket "$root/socket" --dir "$root/redis" --requirepass "$password" \
        --appendonly yes --appendfsync always --save '' --rdbcompression no >>"$root/redis.log" &
    server=$!
    eventually prints PONG redis ping
}
# usage: configure MACHINE KEY-SETTING [TIMEOUT]
configure() {
    mkdir -p "$root/$1/.config/$app"
    cat >"$root/$1/.config/$app/keyberth.json" <<JSON
{ "app": "$app", "accessGroups": [$groups], "timeoutSeconds": ${3:-30}, "snapshots": { "backend": "redis" },
  "sessions": { "backend": "redis", "url": "unix://$root/socket", "options": { "password": "$password" }, $2 } }
JSON
}
login() { echo "{\"access_token\": \"$3\", \"refresh_token\": \"refresh-$3\"}" | on "$1" login "$2"; }
rows() { redis zrange "$keys:index" 0 -1 | cksum; }
stop_a_rekey_halfway() {
    for _ in $(seq 10); do
        machine=one launch keyberth-redis rekey 2>"$root/rekey" &
        child=$!
        while prints 0 redis exists "$keys:new-rows" && kill -0 "$child" 2>/dev/null; do :; done
        kill -STOP "$child" 2>/dev/null || true
        if prints 1 redis exists "$keys:new-rows"; then return; fi
        kill -CONT "$child" 2>/dev/null || true
        wait "$child" || fail "the rekey failed: $(cat "$root/rekey")"
    done
    fail "no rekey was seen halfway"
}
clean_up() {
    [ -z "$child" ] || end "$child"
    [ -z "$server" ] || end "$server"
    # A passphrase leaves keys in the kernel, which only an erase takes away.
    if [ -d "$root/laptop" ]; then (start; on laptop erase --yes >/dev/null 2>&1 || true; end "$server") || true; fi
    rm -rf "$root"
}
trap clean_up EXIT

mkdir "$root/redis"
(umask 077; od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$root/key"; echo "correct horse" >"$root/passphrase")
key="\"keyFile\": \"$root/key\""
for name in one two target; do configure "$name" "$key"; done
configure hasty "$key" 1
start

echo "== Conformance, with lock controls"
(machine=one launch RedisConformance)

echo "== A rekey keeps writers out, and survives a kill"
stop_a_rekey_halfway
before=$(rows)
is value-7 on two secret get item-7 --service bulk
refused timedOut hasty secret delete item-7 --service bulk
is "$before" rows
on two secret delete item-8 --service bulk &
writer=$!
end "$child"
wait "$writer" || fail "the lock outlived its holder"

echo "== A rekey that has lost its lock brings nothing back"
stop_a_rekey_halfway
[ "$(redis client kill type pubsub)" -gt 0 ] || fail "the rekey holds no lock"
on two secret delete item-9 --service bulk
kill -CONT "$child"
if wait "$child"; then fail "the rekey finished over a write"; fi
child=

echo "== A rekey changes the rows, and keeps the data"
before=$(rows)
on one rekey
[ "$(rows)" != "$before" ] || fail "the rekey left the rows as they were"
is value-7 on two secret get item-7 --service bulk
is 498 grep -c item- <(on two secret list --service bulk)
for name in item-8 item-9; do refused missing two secret get "$name" --service bulk; done

echo "== An erase is a sign-out on every machine, and leaves no file"
login two ada token-1
is token-1 on one token ada
[ -s "$root/one/.local/share/$app/redis.places" ] || fail "the place was not recorded"
on one erase --yes
is "" find "$root/one" -type f -path "*/.local/*/$app/*"
is place redis hkeys "$keys:rows"
refused signedOut two token ada

echo "== Migration from the vault"
mkdir "$root/old"
login old ada-lovelace token-5f2c9a71
printf secret-77b1c4 | on old secret set api-key-name
on old migrate --to "$root/target/.config/$app/keyberth.json" --include-device-only
configure old "$key"
for name in old two; do
    is token-5f2c9a71 on "$name" token ada-lovelace
    is secret-77b1c4 on "$name" secret get api-key-name
done

echo "== Access groups stay apart"
printf shared | on one secret set api-key-name --group group.walks
is shared on two secret get api-key-name --group group.walks
is secret-77b1c4 on two secret get api-key-name

echo "== Redis's files hold no plain text"
grep -rqaF "$keys:rows" "$root/redis" || fail "the search does not see into Redis's files"
if grep -raoE 'token-5f2c9a71|ada-lovelace|secret-77b1c4|api-key-name' "$root/redis"; then fail "they hold that"; fi

echo "== A watcher on another machine sees a publish"
machine=two launch keyberth-redis snapshot watch today >"$root/watched" &
child=$!
eventually prints "$keys:changes" redis pubsub channels "$keys:changes"
eventually test -s "$root/watched"
echo '{"title": "River path"}' | on one snapshot publish today
eventually grep -q "River path" "$root/watched"

echo "== A stopped or killed server is unavailable, and loses nothing"
login one grace token-2
login one alan token-3
on one logout alan
kill -STOP "$server"
refused timedOut hasty token grace
end "$server"
refused unreachable one token grace
refused unreachable one logout grace
start
is token-2 on one token grace
refused signedOut one token alan
echo '{"title": "Hill path"}' | on one snapshot publish today
eventually grep -q "Hill path" "$root/watched"
end "$child"
child=

echo "== A server that could lose a change is refused, as is a wrong password"
for setting in "appendfsync everysec always" "no-appendfsync-on-rewrite yes no" \
    "maxmemory-policy allkeys-lru noeviction" "appendonly no yes"; do
    read -r name bad good <<<"$setting"
    is OK redis config set "$name" "$bad"
    refused configuration one token grace
    says "Set its $name"
    is OK redis config set "$name" "$good"
done
password=$password-wrong configure stranger "$key"
refused configuration stranger token grace
says "Check the option password"

echo "== A lost index or a flush is no sign-out"
is 1 redis del "$keys:index"
refused damaged one token grace
is OK redis flushall
refused damaged one token grace
says flushed
# A machine that is new makes another store, under the same key.
login target alan token-4
refused damaged one token grace
on target erase --yes

echo "== A passphrase"
# An erase leaves shared groups, and so would leave their keys in the kernel.
groups= configure laptop '"key": "passphrase", "protection": "whenUnlocked"'
refused notInitialized laptop token ada
on laptop init --passphrase-file "$root/passphrase"
login laptop ada token-5
on laptop lock
refused locked laptop token ada
echo "wrong horse" >"$root/guess"
refused wrongKey laptop unlock --passphrase-file "$root/guess"
on laptop unlock --passphrase-file "$root/passphrase"
is token-5 on laptop token ada
on laptop erase --yes
refused notInitialized laptop token ada
echo "The Redis backend works."
