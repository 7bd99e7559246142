#!/bin/sh
# Adds the module to any command that starts the server, then hands over to the base image's
# entrypoint. IRONBLOOM_ARGS holds the module's arguments.
set -euf

server=redis-server
if command -v valkey-server >/dev/null; then server=valkey-server; fi

case ${1:-} in
redis-server | valkey-server | */redis-server | */valkey-server) shift ;;
'' | -* | *.conf) ;;
*) exec docker-entrypoint.sh "$@" ;;
esac

# shellcheck disable=SC2086 # Each word is an argument.
exec docker-entrypoint.sh "$server" "$@" \
    --loadmodule /usr/local/lib/ironbloom/libironbloom.so ${IRONBLOOM_ARGS:-}
