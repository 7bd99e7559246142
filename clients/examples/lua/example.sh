#!/bin/sh
# Runs enqueue.lua with redis-cli, on one server or on any node of a Cluster.
set -eu
script=$(cat "$(dirname "$0")/enqueue.lua")
seen='{example:lua}:seen' queue='{example:lua}:queue'
cli() { redis-cli -c -u "${REDIS_URL:-redis://127.0.0.1:6379}" "$@"; }

cli DEL "$seen" "$queue" >/dev/null
queued=$(cli EVAL "$script" 2 "$seen" "$queue" www.apigo.cn www.baidu.com www.apigo.cn)
urls=$(cli LRANGE "$queue" 0 -1 | paste -s -d ' ' -)
cli DEL "$seen" "$queue" >/dev/null

echo "queued $queued: $urls"
[ "$queued" = 2 ]
[ "$urls" = 'www.apigo.cn www.baidu.com' ]
