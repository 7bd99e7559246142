#!/usr/bin/env bash
# Builds target/release/libironbloom.so.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust
# Rust links statically on musl unless told otherwise, which rules out a shared library.
if [[ $(rustc -vV) == *-musl* ]]; then
    export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=-crt-static"
fi
cargo build --release --locked
if [[ $OSTYPE == darwin* ]]; then
    ln -sf libironbloom.dylib "$module"
fi
