#!/usr/bin/env bash
# Installs the module and the example configuration under $DESTDIR$PREFIX.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

prefix=${PREFIX:-/usr/local}
[[ $prefix != \~/* ]] || prefix=$HOME/${prefix#*/}
[[ $prefix == /* ]] || prefix=$PWD/$prefix
library=${prefix%/}/lib/ironbloom
share=${prefix%/}/share/ironbloom
root=${DESTDIR:-}

# Under sudo, install what the user built: root often has no Rust, and would leave its files in target/.
[[ ${SUDO_USER:-} && $EUID == 0 && -f $module ]] || scripts/build.sh

umask 022
if ! mkdir -p "$root$library" "$root$share" || [[ ! -w $root$library ]]; then
    die "cannot write to $root$prefix. Use 'sudo make install', or choose another PREFIX"
fi
# `install` replaces the file rather than rewriting it, so a server that has it loaded is unharmed.
install -m 755 "$module" "$root$library/libironbloom.so"
example_config "$library/libironbloom.so" >"$root$share/redis.conf.example"
say "Installed $root$library/libironbloom.so and $root$share/redis.conf.example"
