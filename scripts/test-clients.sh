#!/usr/bin/env bash
# Runs the client examples and the Python package's tests against a real server.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust python3 javac mvn node npm go
use_test_servers
need_python_packages -r tests/requirements.txt
scripts/build.sh

clients/test.sh
