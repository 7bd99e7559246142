#!/usr/bin/env bash
# Runs each fuzz target for the given number of seconds.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

seconds=${1:-}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "SECONDS must be a whole number above 0, not '$seconds'"

need_rust c++
if ! RUSTUP_AUTO_INSTALL=0 cargo +nightly --version >/dev/null 2>&1; then
    have rustup || die "fuzzing needs nightly Rust. Install rustup and try again"
    say "Missing: nightly Rust. Installing with rustup"
    rustup toolchain install nightly --profile minimal
fi
need_cargo_tool fuzz

IRONBLOOM_CORPUS=$PWD/fuzz/corpus cargo test --locked --test mutations

targets=$(cargo +nightly fuzz list)
[[ $targets ]] || die "there are no fuzz targets"
for target in $targets; do
    say "Fuzzing $target for $seconds s"
    cargo +nightly fuzz run "$target" -- -max_total_time="$seconds"
done
