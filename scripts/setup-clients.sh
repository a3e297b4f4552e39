#!/bin/bash
# Puts the programs that the recipes are tested with into .build/clients, unless they are there.
# They are unpacked and not installed: two would start a service, and each may clash with one that the machine has.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/.build/clients
[ ! -e "$folder/ready" ] || exit 0

# Later releases of the distributions give these two clients packages of their own.
first_known() {
    for name; do
        if grep -q 'Candidate: [0-9]' <<<"$(LC_ALL=C apt-cache policy "$name")"; then echo "$name"; return; fi
    done
    echo "apt knows none of these packages: $*" >&2
    return 1
}
docker=$(first_known docker-cli docker.io)
kubectl=$(first_known kubernetes-client kubectl)

echo "Unpacking cron, docker and kubectl in $folder" >&2
rm -rf "$folder"
mkdir -p "$folder/packages" "$folder/bin"
cd "$folder/packages"
apt-get download -qq -o APT::Sandbox::User="$(id -un)" cron "$docker" "$kubectl" >&2
for package in *.deb; do dpkg -x "$package" .; done
if [ ! -e usr/bin/kubectl ]; then
    # That package only points to its successor.
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" kubectl >&2
    dpkg -x kubectl_*.deb .
fi
mv usr/sbin/cron usr/bin/docker usr/bin/kubectl ../bin/
cd ..
rm -r packages
touch ready
