"""BF.SCANDUMP and BF.LOADCHUNK, when things go wrong."""

import pytest

from support.filters import (
    LAYOUTS,
    catch_up,
    digest,
    error_of,
    has_all,
    ids,
    load_chunks,
    make_forms,
    names,
    rewrite_aof,
    scandump,
)

ITEMS = names("item", 1000)
OTHER_COMMANDS = [
    *("BF.ADD k a", "BF.MADD k a", "BF.INSERT k ITEMS a", "BF.BULKADD k LINES a", "BF.CLEAR k"),
    *("BF.EXISTS k a", "BF.MEXISTS k a", "BF.CHECK k a", "BF.BULKEXISTS k LINES a", "BF.CARD k"),
    *("BF.INFO k", "BF.STATS k", "BF.DEBUG k", "BF.SCANDUMP k 0", "BF.RESERVE k 0.01 5"),
    *("BF.MERGE k source", "BF.MERGE source k"),
]


def dump_of_source(server, layout):
    server("BF.INSERT", "source", "CAPACITY", 50, "LAYOUT", layout, "ITEMS", *ITEMS)
    return scandump(server, "source")


def test_every_form_copies_exactly(server):
    for key, items in make_forms(server).items():
        chunks = scandump(server, key)
        assert all(cursor < 10**14 for cursor, _ in chunks)
        load_chunks(server, "loaded", chunks)
        server("RESTORE", "restored", 0, server("DUMP", key))
        assert server("COPY", key, "copied") == 1
        for copy in ["loaded", "restored", "copied"]:
            assert digest(server, copy) == digest(server, key), (key, copy)
            assert has_all(server, copy, items)
            assert server("TYPE", copy) == server("TYPE", key)
        if key != "nonscaling":
            server("BF.MADD", "copied", *names("only in the copy", 5))
            assert digest(server, key) == digest(server, "loaded") != digest(server, "copied")
        server("DEL", "loaded", "restored", "copied")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layer_of_several_chunks(server, layout):
    server("BF.RESERVE", "k", 0.01, 13_000_000, "LAYOUT", layout)
    server("BF.BULKADD", "k", *ids(50_000))
    chunks = scandump(server, "k")
    assert len(chunks) > 2
    load_chunks(server, "copy", chunks)
    assert b"0" not in server("BF.BULKEXISTS", "copy", *ids(50_000))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_a_load_that_stops_half_way(start, start_replica, layout, preamble):
    server = start("--appendonly", "yes", "--aof-use-rdb-preamble", preamble)
    chunks = dump_of_source(server, layout)
    load_chunks(server, "k", chunks[:3])
    server("EXPIRE", "k", 5000)
    server("DEBUG", "RELOAD")
    rewrite_aof(server)
    server.restart()
    replica = start_replica(server)
    for command in OTHER_COMMANDS:
        assert "still loading" in error_of(server, *command.split()), command
    assert "still loading" in error_of(replica, "BF.EXISTS", "k", "a")
    server("COPY", "k", "abandoned")
    assert "still loading" in error_of(server, "BF.EXISTS", "abandoned", "a")
    assert server("DEL", "abandoned") == 1

    assert "out of order" in error_of(server, "BF.LOADCHUNK", "k", *chunks[4])
    load_chunks(server, "k", chunks[2:])
    catch_up(server, replica)
    for node in (server, replica):
        assert has_all(node, "k", ITEMS)
        assert node("TYPE", "k") == node("TYPE", "source")
        assert 0 < node("TTL", "k") <= 5000
    assert digest(server) == digest(replica)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_load_may_start_again_from_the_header(server, layout):
    chunks = dump_of_source(server, layout)
    load_chunks(server, "k", chunks[:3] + chunks)
    assert digest(server, "k") == digest(server, "source")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_live_filter_takes_no_chunk_but_a_resent_last_one(server, layout):
    chunks = dump_of_source(server, layout)
    load_chunks(server, "k", chunks)
    server("BF.MADD", "k", *names("later", 100))
    before = digest(server)
    load_chunks(server, "k", chunks[-1:])
    for key, refused in [("k", chunks[:-1]), ("source", chunks)]:
        for chunk in refused:
            assert "item exists" in error_of(server, "BF.LOADCHUNK", key, *chunk)
    assert digest(server) == before


@pytest.mark.one_server
@pytest.mark.parametrize("count", [9, 120])
def test_every_flipped_bit_is_refused(server, count):
    server("BF.INSERT", "source", "CAPACITY", 100, "ITEMS", *names("item", count))
    for cursor, data in scandump(server, "source"):
        before = digest(server)
        for bit in range(8 * len(data)):
            flipped = (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")
            assert "bad data" in error_of(server, "BF.LOADCHUNK", "k", cursor, flipped)
        assert digest(server) == before
        load_chunks(server, "k", [(cursor, data)])
    assert digest(server, "k") == digest(server, "source")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_adds_during_a_scan_lose_nothing(server, layout):
    dump_of_source(server, layout)
    cursor = 0
    while (chunk := server("BF.SCANDUMP", "source", cursor))[0]:
        load_chunks(server, "k", [chunk])
        cursor = chunk[0]
        server("BF.MADD", "source", *names(f"during {cursor}", 20))
    assert has_all(server, "k", ITEMS)
    assert layout == "redisbloom" or server("BF.CARD", "k") > server("BF.CARD", "source") - 25


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("change", ["grow", "clear", "swap"])
def test_a_scan_fails_at_once_if_its_chunks_would_not_fit(server, layout, change):
    dump_of_source(server, layout)
    server("BF.INSERT", "twin", "CAPACITY", 50, "LAYOUT", layout, "ITEMS", *names("twin", 1000))
    cursor = server("BF.SCANDUMP", "source", server("BF.SCANDUMP", "source", 0)[0])[0]
    changes = {
        "grow": ["BF.MADD", "source", *names("more", 1000)],
        "clear": ["BF.CLEAR", "source"],
        "swap": ["RENAME", "twin", "source"],
    }
    server(*changes[change])
    assert "start again" in error_of(server, "BF.SCANDUMP", "source", cursor)
    load_chunks(server, "k", scandump(server, "source"))
    assert digest(server, "k") == digest(server, "source")


def test_a_scan_across_a_change_of_form_fails_though_another_began(server):
    server("BF.MADD", "k", *ITEMS)
    cursor, _ = server("BF.SCANDUMP", "k", 0)
    server("BF.MADD", "k", *names("more", 1000))
    assert len(scandump(server, "k")) == 2
    assert "start again" in error_of(server, "BF.SCANDUMP", "k", cursor)


def test_a_scan_fails_if_a_filter_that_was_scanned_too_takes_its_place(server):
    for key in ["k", "twin"]:
        server("BF.INSERT", key, "CAPACITY", 100_000, "ITEMS", key)
    cursor, _ = server("BF.SCANDUMP", "k", 0)
    server("RENAME", "twin", "k")
    assert len(scandump(server, "k")) == 2
    assert "start again" in error_of(server, "BF.SCANDUMP", "k", cursor)


def test_bits_that_look_like_a_header_are_still_bits(server):
    server("BF.RESERVE", "source", 0.01, 10_000_000, "LAYOUT", "redisbloom")
    header = server("BF.SCANDUMP", "source", 0)
    load_chunks(server, "k", [header, (8, b"IRONBLM"), (2**22 + 1, bytes(2**22 - 7))])
    before = digest(server)
    server("DEBUG", "RELOAD")
    assert digest(server) == before
