"""Runs a server under Valgrind, and reads its verdict."""

import re
from pathlib import Path

COMMAND = (
    "valgrind",
    "--leak-check=full",
    "--show-leak-kinds=definite",
    "--errors-for-leak-kinds=definite",
    f"--suppressions={Path(__file__).with_suffix('.supp')}",
)


def check(log: str) -> None:
    allocations = re.findall(r"total heap usage: ([\d,]+) allocs", log)
    assert allocations, log
    fewest = min(int(count.replace(",", "")) for count in allocations)
    assert fewest > 5000, "Valgrind cannot see into this server's allocator; use Debian's server"
    assert set(re.findall(r"ERROR SUMMARY: (\d+)", log)) == {"0"}, log
