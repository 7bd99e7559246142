"""Steps that many tests take with filters."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from typing import Any

import redis

from .server import ROOT, Server, wait_until

FIXTURES = ROOT / "tests/fixtures"
LAYOUTS = ("native", "redisbloom")

Chunks = list[tuple[int, bytes]]


def names(prefix: str, count: int, start: int = 0) -> list[bytes]:
    return [f"{prefix}-{number}".encode() for number in range(start, start + count)]


def ids(count: int, start: int = 0) -> tuple[str, int, bytes]:
    """The arguments of a bulk command for a run of 8-byte ids."""
    return "FIXED", 8, struct.pack(f"<{count}Q", *range(start, start + count))


def has_all(server: Server, key: str, items: Sequence[bytes]) -> bool:
    return not items or bool(server("BF.MEXISTS", key, *items) == [1] * len(items))


def measured_rate(server: Server, key: str, probes: int) -> float:
    return float(server("BF.BULKEXISTS", key, *ids(probes, 1 << 60)).count(b"1") / probes)


def pairs(reply: list[Any]) -> dict[str, Any]:
    return {name.decode(): value for name, value in zip(reply[::2], reply[1::2], strict=True)}


def stats(server: Server, key: str) -> dict[str, Any]:
    return pairs(server("BF.STATS", key))


def error_of(server: Server, *command: object) -> str:
    """The text of a command's error, or of the one that ends its array."""
    try:
        reply = server(*command)
    except redis.ResponseError as error:
        return str(error)
    if isinstance(reply, list) and isinstance(reply[-1], redis.ResponseError):
        return str(reply[-1])
    raise AssertionError(f"{command[:2]} did not fail, but gave {str(reply)[:200]}")


def scandump(server: Server, key: str) -> Chunks:
    chunks: Chunks = []
    cursor = 0
    while True:
        cursor, data = server("BF.SCANDUMP", key, cursor)
        if cursor == 0:
            return chunks
        chunks.append((cursor, data))


def load_chunks(server: Server, key: str, chunks: Iterable[tuple[int, bytes]]) -> None:
    for cursor, data in chunks:
        assert server("BF.LOADCHUNK", key, cursor, data) == b"OK"


def digest(server: Server, key: str | None = None) -> bytes:
    return bytes(server("DEBUG", "DIGEST-VALUE", key)[0] if key else server("DEBUG", "DIGEST"))


def catch_up(primary: Server, replica: Server) -> None:
    """Waits until the replica has applied all that the primary has done."""
    primary("PUBLISH", "catch-up", "")
    offset = int(primary.info("replication")["master_repl_offset"])
    wait_until(lambda: int(replica.info("replication")["slave_repl_offset"]) >= offset)


def rewrite_aof(server: Server) -> None:
    def idle() -> bool:
        info = server.info("persistence")
        return info["aof_rewrite_in_progress"] == info["aof_rewrite_scheduled"] == "0"

    wait_until(idle)
    server("BGREWRITEAOF")
    wait_until(idle)
    assert server.info("persistence")["aof_last_bgrewrite_status"] == "ok"


def used_memory(server: Server) -> int:
    return int(server.info("memory")["used_memory"])


# One filter in each form: its BF.INSERT options, and how many items it gets.
FORMS = {
    "list": ("", 9),
    "wide-list": ("ERROR 1e-9 CAPACITY 2000", 40),
    "unsized": ("", 5000),
    "sized": ("ERROR 0.001 CAPACITY 70000", 300),
    "grown": ("CAPACITY 10 EXPANSION 1", 700),
    "nonscaling": ("ERROR 1e-15 CAPACITY 300 NONSCALING", 300),
    "seeded": ("CAPACITY 500 SEED pepper", 400),
    "window-list": ("WINDOW 4000000000", 9),
    "window": ("CAPACITY 1000 WINDOW 4000000000 NOREFRESH", 900),
    "redisbloom": ("LAYOUT redisbloom", 500),
}


def make_forms(server: Server) -> dict[str, list[bytes]]:
    """Makes a filter in every form, and gives the items of each."""
    made = {key: names(key, count) for key, (_, count) in FORMS.items()}
    for key, (options, _) in FORMS.items():
        server("BF.INSERT", key, *options.split(), "ITEMS", *made[key])
    server("BF.MERGE", "merged", "list", "grown", "wide-list")
    server("BF.RESERVE", "empty", 0.01, 100_000)
    return {**made, "merged": made["list"] + made["grown"] + made["wide-list"], "empty": []}
