#!/bin/sh
# Does what Redis 8's entrypoint does for a user other than root: loads every bundled module.
# The other stand-ins bundle none.
if [ "$1" = redis-server ]; then
    for bundled in /usr/local/lib/redis/modules/*.so; do
        if [ -f "$bundled" ]; then set -- "$@" --loadmodule "$bundled"; fi
    done
fi
exec "$@"
