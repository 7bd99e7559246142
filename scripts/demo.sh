#!/usr/bin/env bash
# De-duplicates the lines of $URLS on a private server, and prints the counts.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

file=${URLS:-scripts/sample-urls.txt}
[[ $file != \~/* ]] || file=$HOME/${file#*/}
[[ -e $file ]] || die "$file: no such file"
[[ -f $file ]] || die "$file: not a regular file"
[[ -r $file ]] || die "$file: permission denied"
[[ $file == /* ]] || file=$PWD/$file

need_rust server
use_system_server
scripts/build.sh

export LC_ALL=C
unset REDISCLI_AUTH VALKEYCLI_AUTH

# Prints the file's lines, with nothing on those that only look blank.
text() {
    gzip -cdf <"$file" | awk 'NR == 1 { sub(/^\357\273\277/, "") } /^[ \t\r]*$/ { $0 = "" } { print }'
}

# The server answers 0 for a blank line as for a duplicate, so blank lines are counted here.
counts=$(text | awk '
    $0 == "" { blank++ }
    NR == 1 && /\r[^\r]/ && !/^(\377\376|\376\377)/ { bare_cr = 1 }
    END { printf "%.0f %.0f %d", NR, blank, bare_cr }
') || die "$file: cannot be read to its end"
read -r lines blank bare_cr <<<"$counts"
((lines > blank)) || die "$file: empty, or only blank lines"
((!bare_cr)) || die "$file: lines must end in LF or CRLF, but the first ends in CR alone"

work=$(mktemp -d)
pid=
cleanup() {
    if [[ $pid ]] && kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
    rm -rf "$work"
}
trap cleanup EXIT

# The socket's path is relative because a socket's path is limited to about 100 bytes.
cd "$work"
"$server" --port 0 --unixsocket socket --save '' --loadmodule "$module" >log 2>&1 &
pid=$!
wait_for "$pid" log "$cli" -s socket PING

# At this rate a new URL is taken for a duplicate less than once in a billion lines.
reply=$("$cli" -s socket BF.RESERVE seen 1e-9 "$((lines - blank))" NONSCALING)
[[ $reply == OK ]] || die "BF.RESERVE: $reply"

# Pieces end at a line's end after 4 MB, which also keeps them under the limit of items in a call.
# Each reply has a character for each line: 1 is new, 0 is seen or blank, and ! was not added.
new=$(text | CLI=$cli awk '
    BEGIN { send = "\"$CLI\" -s socket -x BF.BULKADD seen LINES" }
    { print | send; size += length($0) + 1 }
    size >= 4000000 { close(send); size = 0 }
    END { close(send) }
' | awk -v lines="$lines" '
    function fail(message) { print message; failed = 1; exit 1 }
    /[^01!]/ { fail($0) }
    /!/ { fail("the filter could not take every line") }
    { answered += length($0); new += gsub(/1/, "") }
    END {
        if (failed) exit 1
        if (answered != lines) fail(sprintf("the server answered %.0f of %s lines", answered, lines))
        printf "%.0f", new
    }
') || die "$file: $new"
memory=$("$cli" -s socket MEMORY USAGE seen)

printf 'Lines:       %s\n' "$lines"
printf 'New URLs:    %s\n' "$new"
printf 'Duplicates:  %s\n' "$((lines - blank - new))"
((blank == 0)) || printf 'Blank lines: %s\n' "$blank"
printf 'Memory:      %s bytes\n' "$memory"
