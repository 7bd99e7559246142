"""Files in format version 1 open whole, in every form, and replay to the same bits."""

import base64
import gzip
import json

import pytest

from support.filters import FIXTURES, error_of, has_all, load_chunks, scandump
from support.golden import PROBES
from support.reader import Reader


def golden(name):
    return gzip.decompress((FIXTURES / "format-1" / f"{name}.gz").read_bytes())


RECORD = json.loads(golden("filters.json"))
CHUNKS = {
    key: [(cursor, base64.b64decode(data)) for cursor, data in saved["chunks"]]
    for key, saved in RECORD["filters"].items()
}


def check(server):
    for whole in ["grown", "redisbloom"]:
        assert "still loading" in error_of(server, "BF.CARD", f"half-{whole}")
        load_chunks(server, f"half-{whole}", CHUNKS[whole][3:])
    for key in RECORD["dumps"]:
        whole = key.removeprefix("half-")
        saved = RECORD["filters"][whole]
        assert has_all(server, key, saved["items"]), key
        assert server("BF.BULKEXISTS", key, *PROBES).decode() == saved["answers"], key
        assert server("BF.CARD", key) == saved["count"], key
        assert [c[1] for c in scandump(server, key)] == [c[1] for c in CHUNKS[whole]], key


@pytest.mark.parametrize("name", ["dump.rdb", "commands.aof", "rewritten.aof"])
def test_a_file(start, tmp_path, name):
    is_aof = name.endswith(".aof")
    (tmp_path / ("appendonly.aof" if is_aof else name)).write_bytes(golden(name))
    server = start(*["--appendonly", "yes"] * is_aof, directory=tmp_path)
    check(server)
    assert server("TTL", "expiring") > 0


def test_dump_payloads(server):
    for key, payload in RECORD["dumps"].items():
        server("RESTORE", key, 0, base64.b64decode(payload))
    check(server)


def test_scandump_chunks(server):
    for key in RECORD["dumps"]:
        whole = key.removeprefix("half-")
        load_chunks(server, key, CHUNKS[whole][: None if key == whole else 3])
    check(server)


@pytest.mark.parametrize("key", [key for key in CHUNKS if "redisbloom" not in key])
def test_the_specification_gives_the_recorded_answers(key):
    reader, saved = Reader([data for _, data in CHUNKS[key]]), RECORD["filters"][key]
    assert all(item.encode() in reader for item in saved["items"])
    probes = (PROBES[2][start : start + 8] for start in range(0, 8 * 3000, 8))
    assert "".join(str(int(probe in reader)) for probe in probes) == saved["answers"][:3000]
