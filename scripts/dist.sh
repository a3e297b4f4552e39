#!/bin/bash
# Packs the command into a .deb, and checks that what is in it runs without Swift.
# usage: scripts/dist.sh PATH-OF-KEYBERTH OUTPUT-FOLDER
set -euo pipefail
command=$(realpath "${1:?usage: $0 PATH-OF-KEYBERTH OUTPUT-FOLDER}")
output=$(realpath -m "${2:?the output folder is missing}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fail() { echo "FAILED: $*" >&2; exit 1; }

umask 022
root=$work/debian/keyberth
version=$("$command" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
package=$output/keyberth_${version}_$architecture.deb

ZSH_FOLDER=vendor-completions scripts/install.sh "$command" "$root/usr" >/dev/null
gzip -9n "$root/usr/share/man/man1/keyberth.1"
mkdir -p "$root/DEBIAN" "$root/usr/share/doc/keyberth" "$output"
cp -r README.md docs "$root/usr/share/doc/keyberth/"
chmod -R u=rwX,go=rX "$root/usr/share"

# dpkg-shlibdeps only runs in what looks like a source package. It does not see what is loaded at run time.
printf 'Source: keyberth\n\nPackage: keyberth\nArchitecture: any\n' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "$root/usr/bin/keyberth")
cat >"$root/DEBIAN/control" <<END
Package: keyberth
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Keyberth maintainers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}, libcurl4 | libcurl4t64
Recommends: ca-certificates, libsecret-1-0, libpq5
Suggests: gnome-keyring | keepassxc | libkf5wallet-bin | kwallet6, polkitd, libtss2-esys-3.0.2-0 | libtss2-esys-3.0.2-0t64, libtss2-tctildr0 | libtss2-tctildr0t64
Section: utils
Priority: optional
Description: keeps login sessions, secrets and widget data
 Keyberth stores an app's sessions and secrets in an encrypted vault, the
 desktop's keyring or PostgreSQL, and its widgets' data in a plain file.
 This package holds the keyberth command.
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"
dpkg-deb --root-owner-group -Zxz -z1 --build "$root" "$package" >/dev/null

dpkg-deb --extract "$package" "$work/unpacked"
program=$work/unpacked/usr/bin/keyberth
libraries=$(env -i /usr/bin/ldd "$program")
if grep -iE 'swift|Foundation|dispatch|not found' <<<"$libraries"; then fail "the command needs the libraries above"; fi
if grep -E 'libsecret|libglib|libgio|libgobject|libpq|libcurl|libtss2' <<<"$libraries"; then
    fail "the command does not start without the libraries above"
fi
[ -s "$work/unpacked/usr/share/polkit-1/actions/org.keyberth.policy" ] || fail "the polkit policy is missing"
run() { env -i "HOME=$work" "$program" --app com.example.check "$@"; }
run login ada <<<'{"access_token": "a-1"}'
[ "$(run token ada)" = a-1 ] || fail "the packed command does not give back a token"
echo "Built $package"
