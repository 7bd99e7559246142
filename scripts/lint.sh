#!/usr/bin/env bash
# Checks the format, lints and types of all Rust, Python and shell code.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust python3 shellcheck git
if ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
    say "Missing: clippy or rustfmt. Installing with rustup"
    rustup component add clippy rustfmt || die "install clippy and rustfmt, and try again"
fi
need_python_packages -r scripts/requirements-lint.txt -r benches/requirements.txt \
    -e 'clients/python[test]'

failed=
check() {
    say "$*"
    "$@" || failed+=$'\n'"  $*"
}

check_shell() {
    git ls-files -z --cached --others --exclude-standard '*.sh' .ci/run |
        xargs -0 shellcheck --external-sources
}

check cargo fmt --check
check cargo fmt --check --manifest-path fuzz/Cargo.toml
check cargo clippy --locked --all-targets -- -D warnings
check cargo clippy --manifest-path fuzz/Cargo.toml --all-targets -- -D warnings
check .venv/bin/ruff check
check .venv/bin/ruff format --check
check .venv/bin/mypy benches/server
check .venv/bin/mypy clients/python/src clients/examples
check check_shell

[[ ! $failed ]] || die "these checks failed:$failed"
