#!/bin/bash
# Installs the command, its name for Docker, its completions, its man page and its polkit policy, or removes them.
# usage: scripts/install.sh PATH-OF-KEYBERTH|--remove PREFIX [FOLDER-OF-POLKIT-ACTIONS]
set -euo pipefail
command=${1:?usage: $0 PATH-OF-KEYBERTH|--remove PREFIX}
prefix=${2:?the prefix is missing}

program=$prefix/bin/keyberth
docker=$prefix/bin/docker-credential-keyberth
manual=$prefix/share/man/man1/keyberth.1
bash=$prefix/share/bash-completion/completions/keyberth
zsh=$prefix/share/zsh/${ZSH_FOLDER:-site-functions}/_keyberth
fish=$prefix/share/fish/vendor_completions.d/keyberth.fish
policy=${3:-$prefix/share/polkit-1/actions}/org.keyberth.policy

if [ "$command" = --remove ]; then
    exec rm -fv -- "$program" "$docker" "$manual" "$bash" "$zsh" "$fish" "$policy" \
        "$prefix/share/polkit-1/actions/org.keyberth.policy"
fi

generate() {
    local path=$1 text
    shift
    text=$("$command" "$@")
    install -D -m 644 /dev/stdin "$path" <<<"$text"
}

umask 022
install -D -s -m 755 "$command" "$program"
ln -sfn keyberth "$docker"
# A user who may write only to the prefix gets the policy there.
source=$(dirname "$0")/../data/org.keyberth.policy
if ! install -D -m 644 "$source" "$policy" 2>/dev/null; then
    policy=$prefix/share/polkit-1/actions/org.keyberth.policy
    install -D -m 644 "$source" "$policy"
fi
generate "$manual" manual
generate "$bash" completions bash
generate "$zsh" completions zsh
generate "$fish" completions fish
printf 'Installed %s\n' "$program" "$docker" "$manual" "$bash" "$zsh" "$fish" "$policy"
if [[ $policy != */usr/share/polkit-1/actions/* ]]; then
    echo "For secrets that require presence, copy that policy to /usr/share/polkit-1/actions as root."
fi
