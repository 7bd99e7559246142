#!/usr/bin/env bash
# Runs the Rust tests, then the integration tests against real servers.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust python3
use_test_servers
need_python_packages -r tests/requirements.txt
scripts/build.sh

cargo test --locked
.venv/bin/pytest -n 2
