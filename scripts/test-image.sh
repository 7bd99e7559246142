#!/usr/bin/env bash
# Builds the image on Redis 7, Redis 8 and Valkey, and runs it as the compose file says.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

if [[ ! ${ENGINE:-} ]]; then
    if docker compose ls >/dev/null 2>&1; then ENGINE=docker; else ENGINE=buildah; fi
fi
[[ $ENGINE == docker || $ENGINE == buildah ]] || die "ENGINE must be docker or buildah"
need jq python3
work=$(mktemp -d)
pid=
export IRONBLOOM_ARGS="INITIAL_SIZE 1234"

# An engine sets $compose, the Compose command, and defines these:
#   prepare          once, before the rest
#   build SERVER     builds the image on that server's base, and makes an empty volume
#   serve ARGS...    runs the image in the foreground, with $IRONBLOOM_ARGS
#   inside ARGS...   runs a command in the container
#   terminate        sends the server SIGTERM
#   discard          removes all that the engine made
# shellcheck source=docker/test/buildah.sh
source "docker/test/$ENGINE.sh"

cleanup() {
    if [[ $pid ]]; then stop || true; fi
    discard || true
    if [[ $ENGINE == docker ]]; then rm -rf "$work"; else "${as_root[@]}" rm -rf "$work"; fi
}
trap cleanup EXIT

service() { jq -r ".services.server | $1" "$work/compose.json"; }
client() { inside redis-cli -p "$port" "$@"; }
info() { client INFO everything | tr -d '\r' | sed -n "s/^$1://p"; }
loaded() { [[ $(client PING) == PONG ]]; }

# Prints the health check's exit status.
health() {
    inside env HEALTHCHECK_FLAGS="-p $port" "${healthcheck[@]}" >/dev/null 2>&1 && echo 0 || echo $?
}

# Without snapshots, only the append-only file can carry a filter over a restart.
start() {
    serve "$@" --bind 127.0.0.1 --port "$port" --save '' >"$work/log" 2>&1 </dev/null &
    pid=$!
    wait_for "$pid" "$work/log" loaded
}

stop() {
    local stopping=$pid
    pid=
    terminate && wait "$stopping"
}

prepare
"${compose[@]}" config --format json >"$work/compose.json"
expect "the port is published on loopback only" 127.0.0.1:6379 \
    "$(service '.ports[] | "\(.host_ip):\(.target)"')"
expect "the data is on a volume" volume:/data "$(service '.volumes[] | "\(.type):\(.target)"')"
read -ra command <<<"$(service '.command | join(" ")')"
read -ra healthcheck <<<"$(service '.healthcheck.test[1:] | join(" ")')"

for base in redis-7.4.7 redis-8.8.0 valkey-9.1.0; do
    say "Building the image on ${base%%.*}"
    build $base
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

    start "${command[@]}" --maxmemory 100mb
    expect "the health check passes" 0 "$(health)"
    expect "extra flags reach the server" 104857600 "$(info maxmemory)"
    expect "it de-duplicates" "1 1 0" "$(client BF.MADD seen a b a | xargs)"
    expect "arguments reach the module" 1234 "$(client BF.INFO seen CAPACITY)"
    expect "the server is not root" 999 "$(inside stat -c %u /data/appendonlydir)"
    if [[ $base == redis-8* ]]; then
        expect "the other bundled modules load" 1 "$(client MODULE LIST | grep -cx ReJSON)"
    fi
    stop

    start redis-server "${command[@]}"
    expect "it remembers after a restart" "1 1 0" "$(client BF.MEXISTS seen a b c | xargs)"
    client ACL SETUSER default -bf.exists >/dev/null
    expect "the health check fails when BF.EXISTS does" 1 "$(health)"
    stop
done
