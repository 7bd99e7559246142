#!/usr/bin/env bash
# Builds a .deb and a tarball into dist/.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust dpkg-shlibdeps
need_cargo_tool deb
scripts/build.sh

version=$(cargo pkgid --locked)
name=ironbloom-${version##*[#@]}-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
stage=$PWD/target/package
rm -rf "$stage"
mkdir -p "$stage" dist
rm -f dist/ironbloom_*.deb dist/ironbloom-*.tar.gz

example_config /usr/lib/ironbloom/libironbloom.so >"$stage/redis.conf.example"
cargo deb --no-build --locked --output dist/

PREFIX=/usr/local DESTDIR=$stage scripts/install.sh
mv "$stage/usr/local" "$stage/$name"
install -m 644 README.md LICENSE-* "$stage/$name/share/ironbloom/"
# Only files are listed, so unpacking leaves the modes of existing directories alone.
(cd "$stage" && find "$name" -type f | sort | tar -cz --owner=0 --group=0 -f - -T -) >"dist/$name.tar.gz"
say "Built" dist/*
