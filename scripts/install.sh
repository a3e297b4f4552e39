#!/bin/bash
# Installs the command, its name for Docker, its completions and its man page, or removes them.
# usage: scripts/install.sh PATH-OF-KEYBERTH|--remove PREFIX
set -euo pipefail
command=${1:?usage: $0 PATH-OF-KEYBERTH|--remove PREFIX}
prefix=${2:?the prefix is missing}

program=$prefix/bin/keyberth
docker=$prefix/bin/docker-credential-keyberth
manual=$prefix/share/man/man1/keyberth.1
bash=$prefix/share/bash-completion/completions/keyberth
zsh=$prefix/share/zsh/${ZSH_FOLDER:-site-functions}/_keyberth
fish=$prefix/share/fish/vendor_completions.d/keyberth.fish

if [ "$command" = --remove ]; then
    exec rm -fv -- "$program" "$docker" "$manual" "$bash" "$zsh" "$fish"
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
generate "$manual" manual
generate "$bash" completions bash
generate "$zsh" completions zsh
generate "$fish" completions fish
printf 'Installed %s\n' "$program" "$docker" "$manual" "$bash" "$zsh" "$fish"
