#!/usr/bin/env bash
# Runs a server in the foreground with the example configuration, and its files in data/.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust server
use_system_server
scripts/build.sh

mkdir -p data
echo '*' >data/.gitignore
example_config "$module" >data/redis.conf
say "Connect with: $cli -p ${PORT:=6379}. Stop with Ctrl-C."
exec "$server" "$PWD/data/redis.conf" --port "$PORT" --dir "$PWD/data"
