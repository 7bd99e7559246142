"""Damaged and forged data is refused quickly, without a large allocation."""

import contextlib
import random

import pytest
import redis

from support.filters import error_of, load_chunks, make_forms, names, scandump
from support.payload import module_value, native_header, redisbloom_header, sealed

LAYER = (5, 0.005, 8, 11.0, 64, 0, bytes(8), 0)


def peak_memory(server):
    return int(server.info("memory")["used_memory_peak"])


def test_the_forgeries_load_when_nothing_is_wrong_with_them(server):
    load_chunks(server, "native", [(1, native_header())])
    load_chunks(server, "redisbloom", [(1, redisbloom_header()), (9, bytes(8))])
    server("RESTORE", "restored", 0, module_value("MBbloom--", 4, 0, 1, 5, 2, *LAYER))
    server("RESTORE", "loading", 0, module_value("ironbloom", 1, 1, native_header(), 0))
    assert server("DBSIZE") == 4


def test_forged_headers(server):
    for header, cause in [
        (native_header(version=2), "newer format"),
        (native_header(layers=65535), "layer count"),
        (native_header(layers=2), "ends early"),
        (native_header(parts=255), "hash count"),
        (native_header(lanes=0), "hash count"),
        (native_header(lines=0), "size"),
        (native_header(lines=2**63), "size"),
        (native_header(lines=2**33), "max-filter-bytes"),
        (redisbloom_header(layers=2**32 - 1), "bad data"),
        (redisbloom_header(hashes=693_000_000), "hash count"),
        (redisbloom_header(bits=0), "bits"),
        (redisbloom_header(bits=65), "bits"),
        (redisbloom_header(size=2**63), "size"),
        (redisbloom_header(size=2**39, bits=2**42), "max-filter-bytes"),
    ]:
        assert cause in error_of(server, "BF.LOADCHUNK", "k", 1, header)
    assert server("DBSIZE") == 0
    assert peak_memory(server) < 20e6


def test_forged_payloads(server):
    huge = native_header(lines=2**26)
    for payload in [
        module_value("MBbloom--", 4, 0, 2**40, 5, 2, *LAYER),
        module_value("MBbloom--", 4, 0, 1, 5, 2, 5, 0.005, 693_000_000, *LAYER[3:]),
        module_value("MBbloom--", 4, 0, 1, 5, 2, *LAYER[:4], 2**40, *LAYER[5:]),
        module_value("MBbloom--", 4, 0, 1, 5, 2, *LAYER[:6], b"", 0),
        module_value("MBbloom--", 4, 0, 1, 5, 2, 1.5),
        module_value("MBbloom--", 5, 0, 1, 5, 2, *LAYER),
        module_value("ironbloom", 2, 1, native_header(), 0),
        module_value("ironbloom", 1, 1, huge),
        module_value("ironbloom", 1, 1, huge, 2, bytes(100)),
        module_value("ironbloom", 1, 1, huge, 2, bytes(100), 0),
        module_value("ironbloom", 1, 1, redisbloom_header(), 9, bytes(8), 0),
    ]:
        assert "Bad data format" in error_of(server, "RESTORE", "k", 0, payload)
    assert server("DBSIZE") == 0
    assert peak_memory(server) < 20e6


@pytest.mark.parametrize("options", ["", "CAPACITY 5", "LAYOUT redisbloom", "CAPACITY 8 WINDOW 60"])
def test_every_truncation_of_a_payload(server, options):
    server("BF.INSERT", "source", *options.split(), "ITEMS", *names("item", 12))
    body = server("DUMP", "source")[:-10]
    server("RESTORE", "whole", 0, sealed(body))
    for length in range(10, len(body) - 1):
        error_of(server, "RESTORE", "k", 0, sealed(body[:length]))
    assert server("DBSIZE") == 2


def test_seeded_mutations_of_chunks_and_arguments(start):
    server = start(module_args=["MAX_FILTER_BYTES", "8mb"])
    draw = random.Random(1)
    keys = list(make_forms(server))
    dumps = [scandump(server, key) for key in keys]
    words = [
        *keys,
        "k",
        "ITEMS",
        "LINES",
        "FIXED",
        "WINDOW",
        "EXPANSION",
        "CAPACITY",
        "ERROR",
        "EX",
    ]
    words += ["", b"\x00", "%s%n", "Ā", 0, 1, -1, 0.5, 1e-20, 32768, 2**31, 2**40, 2**63, 2**64]
    commands = (
        "ADD MADD INSERT RESERVE BULKADD BULKEXISTS INFO MERGE SCANDUMP LOADCHUNK CHECK STATS"
    )
    answered = 0
    for _ in range(400):
        with contextlib.suppress(redis.ResponseError):
            server("DEL", "k")
            for cursor, data in draw.choice(dumps):
                data = bytearray(data)
                data[draw.randrange(len(data))] ^= draw.choice([0, 1, 128, 255])
                server("BF.LOADCHUNK", "k", cursor, bytes(data))
            server("BF.MADD", "k", *names("item", 200))
        for _ in range(10):
            with contextlib.suppress(redis.ResponseError):
                arguments = draw.choices(words, k=draw.randrange(7))
                server("BF." + draw.choice(commands.split()), *arguments)
                answered += 1
    assert answered > 400
    assert server("DEBUG", "RELOAD") == b"OK"
