# shellcheck shell=bash
# What every script starts with: strict mode, the checkout as working directory, and shared steps.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ironbloom
# shellcheck disable=SC2034 # The scripts read it.
module=$PWD/target/release/libironbloom.so
export CARGO_TARGET_DIR=$PWD/target
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:$cache/bin

# A prefix for commands that need root.
if [[ $EUID == 0 ]]; then as_root=("env"); else as_root=(sudo); fi

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# expect WHAT EXPECTED ACTUAL
expect() {
    [[ $3 == "$2" ]] || die "$1: expected '$2', got '$3'"
    echo "ok: $1"
}

# wait_for PID LOG COMMAND...: waits until COMMAND succeeds, while the server PID is starting.
wait_for() {
    local pid=$1 log=$2 deadline=$((SECONDS + 30))
    shift 2
    until "$@" >/dev/null 2>&1; do
        if ! { kill -0 "$pid" 2>/dev/null || [[ -d /proc/$pid ]]; } || ((SECONDS > deadline)); then
            cat "$log" >&2
            die "the server did not start"
        fi
        sleep 0.05
    done
}

# example_config PATH: prints redis.conf.example for a module at PATH.
example_config() {
    MODULE_PATH=$(printf %s "$1" | sed 's/["\]/\\&/g') awk '
        BEGIN { built = "target/release/libironbloom.so"; path = ENVIRON["MODULE_PATH"] }
        at = index($0, built) {
            $0 = substr($0, 1, at - 1) "\"" path "\"" substr($0, at + length(built))
            if ($1 == "loadmodule") found = 1
        }
        { print }
        END { exit !found }
    ' redis.conf.example || die "redis.conf.example does not load target/release/libironbloom.so"
}

# shellcheck source=scripts/lib/setup.sh
source scripts/lib/setup.sh
