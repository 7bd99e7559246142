#!/usr/bin/env bash
# Runs the server benchmarks with the given arguments.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

if [[ ! ${IRONBLOOM_SERVERS:-} ]] && have micromamba; then
    use_pinned_server redis-8.8.0
    IRONBLOOM_SERVERS=$server
fi
use_test_servers
need_python_packages -r benches/requirements.txt
scripts/build.sh

PYTHONPATH=tests exec .venv/bin/python benches/server/main.py "$@"
