#!/bin/sh
# Succeeds when the server answers a BF command, and writes nothing. HEALTHCHECK_FLAGS holds the
# client's flags for another port or TLS, and REDISCLI_AUTH the password.
set -euf

cli=$(command -v valkey-cli || command -v redis-cli)
# shellcheck disable=SC2086 # Each word is an argument.
reply=$("$cli" ${HEALTHCHECK_FLAGS:-} BF.EXISTS ironbloom:healthcheck item) || exit 1
echo "$reply"
# A cluster node redirects only commands that it knows.
case $reply in
0 | 1 | MOVED*) ;;
*) exit 1 ;;
esac
