#!/bin/bash
# Installs the Debian or Ubuntu packages that are missing for the named groups, and says which.
# usage: scripts/setup.sh build|release|demo|bench|test|check|upgrades|load|dist ...
# EXTRA_PACKAGES may name more.
set -euo pipefail

# Of names joined by |, any one will do, and the first is installed.
build=('pkg-config|pkgconf' libsqlite3-dev libsodium-dev libkeyutils-dev libpq-dev)
# These are loaded when they are first needed, and need no headers. libsecret brings GLib.
release=("${build[@]}" 'libcurl4|libcurl4t64' libsecret-1-0)
# What the benchmark starts, or loads as a baseline. The demo installs no database server, and skips one that is missing.
demo=("${release[@]}" dbus gnome-keyring libsecret-tools libsqlcipher-dev)
tss=('libtss2-esys-3.0.2-0|libtss2-esys-3.0.2-0t64' 'libtss2-tctildr0|libtss2-tctildr0t64'
    'libtss2-tcti-swtpm0|libtss2-tcti-swtpm0t64')
services=("${demo[@]}" "${tss[@]}" redis-server swtpm)
bench=("${services[@]}" postgresql)
test=("${release[@]}" "${services[@]}" postgresql pgbouncer keepassxc libkf5wallet-bin libqca-qt5-2-plugins
    polkitd fprintd libpam-fprintd xdg-dbus-proxy xdg-desktop-portal
    binutils direnv fish git groff-base msmtp systemd zsh
    bindfs btrfs-progs bubblewrap e2fsprogs eatmydata jq mount openssl rsync util-linux xfsprogs
    python3-authlib python3-dbus python3-dbusmock python3-flask python3-gi python3-keyring python3-pykeepass
    python3-secretstorage python3-venv chromium chromium-driver python3-selenium)
check=("${build[@]}" git python3 libhiredis-dev redis-server chromium chromium-driver python3-selenium)
# Release 1.0.0 builds against libsecret's headers.
upgrades=("${build[@]}" git libsecret-1-dev)
load=("${release[@]}" postgresql python3 wrk)
dist=("${release[@]}" binutils dpkg-dev)

fail() { echo "$*" >&2; exit 1; }
is_installed() { grep -q '^.i' <<<"$(dpkg-query -W -f '${db:Status-Abbrev}\n' "$@" 2>/dev/null)"; }

[ $# -gt 0 ] || fail "usage: $0 build|release|demo|bench|test|check|upgrades|load|dist ..."
read -ra wanted <<<"${EXTRA_PACKAGES:-}"
for group; do
    case $group in
        build) wanted+=("${build[@]}") ;;
        release) wanted+=("${release[@]}") ;;
        demo) wanted+=("${demo[@]}") ;;
        bench) wanted+=("${bench[@]}") ;;
        test) wanted+=("${test[@]}") ;;
        check) wanted+=("${check[@]}") ;;
        upgrades) wanted+=("${upgrades[@]}") ;;
        load) wanted+=("${load[@]}") ;;
        dist) wanted+=("${dist[@]}") ;;
        *) fail "There is no group '$group'. The groups are build, release, demo, bench, test, check, upgrades, load and dist." ;;
    esac
done
mapfile -t wanted < <(printf '%s\n' "${wanted[@]}" | sort -u)

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. You need what they call: ${wanted[*]%%|*}" >&2
    exit 0
fi

missing=()
for entry in "${wanted[@]}"; do
    IFS='|' read -ra names <<<"$entry"
    is_installed "${names[@]}" || missing+=("${names[0]}")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || fail "There is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
fi
echo "Installing with apt-get: ${missing[*]}" >&2
# One broken third-party source fails the update, though the distribution's own lists have arrived.
"${as_root[@]}" apt-get update -qq >&2 || echo "apt-get update failed. Trying with the lists there are." >&2
"${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
# Where libkf5wallet-bin brings KWallet 6, that needs the plugins for Qt 6.
if [[ " $* " == *' test '* ]] && is_installed kwallet6; then EXTRA_PACKAGES=libqca-qt6-plugins "$0" build; fi
