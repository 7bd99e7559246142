"""Records the golden files of the current format: `python -m support.golden DIRECTORY`.

Run it once for each new format version, on Redis 6.2, whose files every later server reads.
"""

from __future__ import annotations

import base64
import gzip
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from .filters import ids, load_chunks, make_forms, names, rewrite_aof, scandump
from .server import Server, binaries

PROBES = ids(20_000, 1 << 60)
LONG_WINDOW = 4_000_000_000


def text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def write_filters(server: Server) -> dict[str, list[bytes]]:
    """Every form, and commands whose replay depends on how layers are sized, grown and merged."""
    made = make_forms(server)

    def insert(key: str, options: str, items: list[bytes]) -> None:
        server("BF.INSERT", key, *options.split(), "ITEMS", *items)
        made.setdefault(key, []).extend(items)

    def merge(key: str, *sources: str) -> None:
        server("BF.MERGE", key, *sources)
        made[key] = [item for source in sources for item in made[source]]

    insert("two-chunks", "CAPACITY 1000000", names("two", 200))
    insert("generations", f"CAPACITY 400 WINDOW {LONG_WINDOW}", names("old", 300))
    insert("expiring", "EX 4000000000", names("expiring", 3))
    for rate in [0.5, 0.1, 0.03, 1e-4, 1e-6, 1e-12, 1e-20]:
        insert(f"rate-{rate}", f"ERROR {rate} CAPACITY 70 EXPANSION 3", names("rate", 400))
    for key, first in [("left", 0), ("right", 400), ("far", 5000)]:
        insert(key, "CAPACITY 1000", names("side", 600, first))
    insert("redisbloom-other", "LAYOUT redisbloom CAPACITY 70", names("other", 90))
    merge("united", "left", "right")
    merge("adopted", "left", "far")
    merge("lists", "list", "expiring")
    merge("redisbloom-merged", "redisbloom", "redisbloom-other")
    insert("merged", "", names("after", 2000))
    insert("cleared", "", names("cleared", 500))
    server("BF.CLEAR", "cleared")
    made["cleared"] = names("again", 5)
    server("BF.BULKADD", "cleared", "LINES", b"\n".join(made["cleared"]))
    for key in ["grown", "redisbloom"]:
        load_chunks(server, f"half-{key}", scandump(server, key)[:3])
    return made


def append_later_epoch(aof: Path, items: list[bytes]) -> None:
    """Only a replay can move a window's clock."""
    advance = [b"BF.ADVANCE", b"generations", b"%d" % (500 * LONG_WINDOW)]
    with aof.open("ab") as file:
        for words in [advance, [b"BF.MADD", b"generations", *items]]:
            file.write(b"*%d\r\n" % len(words))
            file.writelines(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


def describe(server: Server, key: str, items: list[bytes]) -> dict[str, Any]:
    return {
        "items": [item.decode() for item in items],
        "answers": server("BF.BULKEXISTS", key, *PROBES).decode(),
        "count": server("BF.CARD", key),
        "chunks": [(cursor, text(data)) for cursor, data in scandump(server, key)],
    }


def record(server: Server) -> dict[str, bytes]:
    aof, made = server.directory / "appendonly.aof", write_filters(server)
    server.stop()
    later = names("old", 20) + names("new", 20)
    append_later_epoch(aof, later)
    made["generations"] += later
    files = {"commands.aof": aof.read_bytes()}
    server.start()
    rewrite_aof(server)
    server("SAVE")
    filters = {key: describe(server, key, items) for key, items in made.items()}
    dumps = {key.decode(): text(server("DUMP", key)) for key in sorted(server("KEYS", "*"))}
    return files | {
        "rewritten.aof": aof.read_bytes(),
        "dump.rdb": (server.directory / "dump.rdb").read_bytes(),
        "filters.json": json.dumps({"filters": filters, "dumps": dumps}).encode(),
    }


def main() -> None:
    target = Path(sys.argv[1])
    target.mkdir()
    oldest = min(binaries(), key=lambda binary: binary.version)
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--appendonly", "yes", "--aof-use-rdb-preamble", "no"]
        server = Server(oldest, Path(directory), *flags)
        try:
            for name, data in record(server).items():
                (target / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
