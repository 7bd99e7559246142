#!/usr/bin/env bash
# Runs the benchmarks of the data structure alone.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust
exec cargo bench --locked
