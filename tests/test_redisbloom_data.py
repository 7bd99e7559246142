"""Filters that four versions of RedisBloom saved, and the commands that it replicates."""

import hashlib
import json
import shutil
from base64 import b64decode

import pytest

from support.filters import FIXTURES, error_of, has_all, load_chunks, names, scandump, stats
from support.payload import module_value, redisbloom_header

# The newest recordings are in an RDB version that only Redis 8.8 reads.
READS_NEWEST = pytest.mark.servers(condition=lambda s: not s.valkey and s.version >= (8, 8))
OLDER = ["v1.1.1", "v2.0.3", "v2.2.18"]
IN_RDB = [*OLDER, pytest.param("v8.8.0", marks=READS_NEWEST)]


def recorded(version):
    return json.loads((FIXTURES / f"redisbloom/{version}.json").read_text())["filters"]


def recorded_chunks(saved):
    return [(cursor, b64decode(data)) for cursor, data in saved["scandump"] if cursor]


def check(server, key, saved):
    assert server("TYPE", key) == b"MBbloom--"
    assert has_all(server, key, names("in", saved["added"]))
    answers = server("BF.MEXISTS", key, *names("out", 10_000))
    assert [index for index, hit in enumerate(answers) if hit] == saved["false_positives"]
    assert [line.decode() for line in server("BF.DEBUG", key)] == saved["debug"]
    layers = [data for _, data in recorded_chunks(saved)[1:]]
    assert server("BF.INFO", key, "SIZE") == [32 + sum(64 + len(data) for data in layers)]
    if "bits_sha256_after_more" in saved:
        assert scandump(server, key) == recorded_chunks(saved)
        assert server("DUMP", key)[:30] == b64decode(saved["dump"])[:30]
    server("BF.MADD", key, *names("more", 1000))
    assert has_all(server, key, names("more", 1000))
    if "bits_sha256_after_more" in saved:
        bits = b"".join(data for _, data in scandump(server, key)[1:])
        assert hashlib.sha256(bits).hexdigest() == saved["bits_sha256_after_more"]


@pytest.mark.parametrize("version", IN_RDB)
def test_from_an_rdb_file(start, tmp_path, version):
    shutil.copy(FIXTURES / f"redisbloom/{version}.rdb", tmp_path / "dump.rdb")
    server = start(directory=tmp_path)
    server("DEBUG", "RELOAD")
    for key, saved in recorded(version).items():
        check(server, key, saved)


@pytest.mark.parametrize("version", IN_RDB)
def test_by_restore(server, version):
    for key, saved in recorded(version).items():
        server("RESTORE", key, 0, b64decode(saved["dump"]))
        check(server, key, saved)


@pytest.mark.parametrize("version", [*OLDER, "v8.8.0"])
def test_by_loadchunk(server, version):
    for key, saved in recorded(version).items():
        load_chunks(server, key, recorded_chunks(saved))
        check(server, key, saved)


def test_by_loadchunk_in_pieces_of_another_size(server):
    saved = recorded("v8.8.0")["auto"]
    header, *layers = recorded_chunks(saved)
    pieces = [
        (cursor - len(data) + min(at + 100, len(data)), data[at : at + 100])
        for cursor, data in layers
        for at in range(0, len(data), 100)
    ]
    load_chunks(server, "k", [header, *pieces])
    check(server, "k", saved)


def test_new_filters_in_its_layout_are_the_ones_it_makes(start):
    server = start(module_args=["LAYOUT", "redisbloom"])
    for key, saved in recorded("v8.8.0").items():
        if saved["reserve"]:
            server("BF.RESERVE", key, *saved["reserve"])
        if saved["added"]:
            server("BF.MADD", key, *names("in", saved["added"]))
        check(server, key, saved)


def test_anything_older_is_refused_as_too_old(server):
    assert "too old" in error_of(server, "BF.LOADCHUNK", "k", 1, redisbloom_header(options=0))
    error_of(server, "RESTORE", "k", 0, module_value("MBbloom--", 2, 0, 1, 0))
    assert "too old" in server.log()
    assert server("DBSIZE") == 0


def test_its_aof_replays_with_the_commands_that_only_it_accepts(start, tmp_path):
    header, *layers = recorded_chunks(recorded("v8.8.0")["reserved"])
    commands = [
        b"BF.RESERVE typo 0.01 100 NONSCALNG".split(),
        b"BF.ADD typo a".split(),
        b"BF.INSERT expire EXPIRE 3600 ITEMS a".split(),
        b"BF.INSERT bare id1 a".split(),
        b"BF.INSERT full CAPACITY 1 ERROR 0.0001 NONSCALING ITEMS a b c".split(),
        b"BF.MADD auto a".split(),
        *([b"BF.LOADCHUNK", b"chunks", b"%d" % cursor, data] for cursor, data in [header, *layers]),
        [b"BF.LOADCHUNK", b"chunks", b"%d" % layers[0][0], layers[0][1]],
    ]
    with (tmp_path / "appendonly.aof").open("wb") as aof:
        for words in commands:
            aof.write(b"*%d\r\n" % len(words))
            aof.writelines(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
    server = start("--appendonly", "yes", directory=tmp_path)
    for key in ["typo", "expire", "bare", "full", "auto"]:
        assert has_all(server, key, [b"a"]), key
        assert stats(server, key)["layout"] == b"redisbloom"
    assert has_all(server, "chunks", names("in", 4000))
