#!/usr/bin/env bash
# Installs the .deb, the tarball and a git clone outside the checkout, and uses each.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need git
use_system_server
scripts/package.sh

work=$(mktemp -d)
pid=
cleanup() {
    if [[ $pid ]]; then "${as_root[@]}" kill "$pid" 2>/dev/null || true; fi
    "${as_root[@]}" rm -rf "$work"
}
trap cleanup EXIT

# check WHAT PREFIX DIRECTORY: starts $server from the installed example and de-duplicates.
# Commands run through $enter, and see DIRECTORY as a place for the server's files.
check() {
    local client=("${enter[@]}" "$cli" -s "$3/socket")
    "${enter[@]}" "$server" "$2/share/ironbloom/redis.conf.example" \
        --port 0 --unixsocket "$3/socket" --dir "$3" --appendonly no >"$work/log" 2>&1 &
    pid=$!
    wait_for "$pid" "$work/log" "${client[@]}" PING
    grep -qF "loaded from $2/lib/ironbloom/libironbloom.so" "$work/log" ||
        die "$1: the installed module was not loaded: $(<"$work/log")"
    expect "$1 de-duplicates" 110 "$(printf 'a\nb\na\n' | "${client[@]}" -x BF.BULKADD seen LINES)"
    "${client[@]}" SHUTDOWN NOSAVE
    wait "$pid"
    pid=
}

say "Installing from a clone of the last commit"
git clone --quiet "file://$PWD" "$work/clone"
# The clone borrows the compiled dependencies, and compiles its own source.
mkdir "$work/clone/target"
cp -a target/release "$work/clone/target/"
(cd "$work/clone" && CARGO_TARGET_DIR=target cargo clean --quiet --release --package ironbloom)
make --no-print-directory -C "$work/clone" install PREFIX="$work/a prefix" DESTDIR=
rm -rf "$work/clone"
enter=("env")
check "a clone with make install" "$work/a prefix" "$work"

say "Installing the packages in a minimal system, beside its own redis-server"
copy_debian "$work/system"
cp dist/ironbloom_*.deb "$work/system/tmp/ironbloom.deb"
enter=("${as_root[@]}" chroot "$work/system" env -u TMPDIR LC_ALL=C DEBIAN_FRONTEND=noninteractive)
server=/usr/bin/redis-server cli=/usr/bin/redis-cli
"${enter[@]}" sh -c 'apt-get update && apt-get install -y /tmp/ironbloom.deb redis-server' \
    >"$work/log" 2>&1 || die "the .deb did not install: $(<"$work/log")"
check "the .deb" /usr /tmp

"${enter[@]}" dpkg --purge ironbloom >/dev/null
"${as_root[@]}" tar -xzf dist/ironbloom-*.tar.gz -C "$work/system/usr/local" --strip-components=1
check "the tarball" /usr/local /tmp
