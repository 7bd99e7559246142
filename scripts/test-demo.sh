#!/usr/bin/env bash
# Checks `make demo` on awkward files.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/tmp"
scripts/build.sh

demo() { TMPDIR=$work/tmp make --no-print-directory demo URLS="$1"; }

# counts WHAT FILE EXPECTED: the figures that the demo prints, without the memory.
counts() {
    local output
    output=$(demo "$2" 2>"$work/log") || die "$1: $(<"$work/log")"
    expect "$1" "$3" "$(awk '!/^Memory/ { print $NF }' <<<"$output" | xargs)"
}

# refused WHAT FILE MESSAGE
refused() {
    if demo "$2" >"$work/log" 2>&1; then die "$1: the demo succeeded"; fi
    grep -q "$3" "$work/log" || die "$1: no '$3' in: $(<"$work/log")"
    echo "ok: $1"
}

counts "the sample" "" "20 14 6"

file="$work/it's a \"list\" of \$(urls) #1.txt"
printf '\357\273\277a\r\nb\r\n\r\n \t\na\nb' >"$file"
counts "an odd name, BOM, CRLF, blank lines and no last newline" "$file" "6 2 2 2"

file=$work/urls
{ seq 300000 && seq 200000; } | sed 's|^|https://example.com/|' | gzip -1 >"$file"
counts "gzip, in several pieces" "$file" "500000 300000 200000"
head -c 1000 "$file" >"$work/cut"
refused "a truncated gzip file" "$work/cut" "cannot be read"

printf '\377\376a\0\r\0\n\0' >"$file"
refused "UTF-16" "$file" "UTF-16"
printf 'a\rb\r' >"$file"
refused "CR line ends" "$file" "CR alone"
: >"$file"
refused "an empty file" "$file" "empty"
refused "a missing file" "$work/absent" "no such file"
expect "nothing is left behind" "" "$(ls -A "$work/tmp")"
