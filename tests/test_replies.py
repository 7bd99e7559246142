"""RedisBloom's recorded replies, byte for byte, and the deliberate differences."""

import json
import re
import socket

import pytest

from support.filters import FIXTURES, LAYOUTS, digest, error_of, pairs

CASES = list(map(json.loads, (FIXTURES / "redisbloom/replies.jsonl").read_text().splitlines()))


def read_reply(stream):
    line = stream.readline()
    if line[:1] in b"*%":
        count = int(line[1:]) * (2 if line[:1] == b"%" else 1)
        return line + b"".join(read_reply(stream) for _ in range(count))
    if line[:1] == b"$" and int(line[1:]) >= 0:
        return line + stream.read(int(line[1:]) + 2)
    return line


def send(stream, words):
    words = [word.encode() for word in words]
    stream.write(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words))
    stream.flush()
    return read_reply(stream).decode()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "protocol",
    [2, pytest.param(3, marks=pytest.mark.servers(condition=lambda s: s.version >= (7,)))],
)
def test_recorded_replies(start, layout, protocol):
    server = start(module_args=["LAYOUT", layout])
    cases = [case for case in CASES if case["protocol"] == protocol]
    assert len(cases) == 16
    with (
        socket.create_connection(("127.0.0.1", server.port)) as link,
        link.makefile("rwb") as stream,
    ):
        send(stream, ["HELLO", str(protocol)])
        for case in cases:
            server("FLUSHALL")
            for step in case["steps"]:
                expected = re.escape(step["reply"]).replace("<any>", r"\d+")
                reply = send(stream, step["send"])
                assert re.fullmatch(expected, reply), (case["case"], step, reply)


BAD_COMMANDS = {
    "BF.RESERVE k 0.01 100 NONSCALNG": "unknown option",
    "BF.RESERVE k 0.01 100 CAPACITY 5": "unknown option",
    "BF.INSERT k EXPIRE 3600 ITEMS a": "Unknown argument",
    "BF.INSERT k id1 id2": "Unknown argument",
    "BF.RESERVE k 1e-21 100": "at least 1e-20",
    "BF.RESERVE k inf 100": "must be in the range",
    "BF.RESERVE k 0.01 1099511627777": "capacity must be in the range",
    "BF.RESERVE k 0.01 99999999999999999999": "capacity must be in the range",
    "BF.RESERVE k 0.01 1099511627776": "size limit",
    "BF.RESERVE k 0.01 100 LAYOUT": "LAYOUT must be",
    "BF.RESERVE k 0.01 100 LAYOUT valkey": "LAYOUT must be",
    "BF.RESERVE k 0.01 100 WINDOW": "WINDOW seconds must be",
    "BF.RESERVE k 0.01 100 WINDOW 0": "WINDOW seconds must be",
    "BF.RESERVE k 0.01 100 WINDOW 30d": "WINDOW seconds must be",
    "BF.RESERVE k 0.01 100 WINDOW 4294967296": "WINDOW seconds must be",
    "BF.RESERVE k 0.01 100 NOREFRESH": "NOREFRESH needs WINDOW",
    "BF.RESERVE k 0.01 100 WINDOW 5 NONSCALING": "cannot be combined",
    "BF.RESERVE k 0.01 100 WINDOW 5 LAYOUT redisbloom": "WINDOW needs LAYOUT native",
    "BF.INSERT k SEED s LAYOUT redisbloom ITEMS a": "SEED needs LAYOUT native",
    "BF.RESERVE k 0.01 100 SEED": "SEED must have",
    "BF.INSERT k EX 0 ITEMS a": "EX seconds must be",
    "BF.INSERT k EX 9223372036854775807 ITEMS a": "EX seconds must be",
    "BF.RESERVE k 0.01 100 VALIDATESCALETO -1": "VALIDATESCALETO must be",
    "BF.RESERVE k 0.01 100 NONSCALING VALIDATESCALETO 5": "cannot be combined",
    "BF.ADVANCE k 5": "only for replication",
    "BF.CLEAR k": "not found",
    "BF.CHECK k a": "not found",
    "BF.STATS k": "not found",
}


def test_bad_commands_name_the_cause_and_change_nothing(server):
    for command, cause in BAD_COMMANDS.items():
        assert cause in error_of(server, *command.split()), command
        assert server("DBSIZE") == 0, command


@pytest.mark.parametrize("key", ["expansion", "nonscaling"])
def test_a_key_may_be_named_like_an_option(server, key):
    assert server("BF.RESERVE", key, 0.01, 100) == b"OK"
    assert pairs(server("BF.INFO", key))["Expansion rate"] == 2


def test_options_take_any_letter_case(server):
    server("BF.INSERT", "k", *["cApAcItY", 7, "Layout", "RedisBloom", "eX", 50, "iTeMs", "a"])
    assert server("BF.INFO", "k", "capacity") == [7]
    assert server("TYPE", "k") == b"MBbloom--"
    assert 0 < server("TTL", "k") <= 50


@pytest.mark.parametrize("layout", LAYOUTS)
def test_capacity_above_two_to_the_thirty(server, layout):
    assert server("BF.RESERVE", "k", 0.1, 2**30 + 1, "LAYOUT", layout) == b"OK"
    assert server("BF.MADD", "k", "a", "a") == [1, 0]
    assert server("BF.INFO", "k", "CAPACITY") == [2**30 + 1]


def test_every_command_refuses_every_other_type(server):
    makers = ["SET k v", "RPUSH k v", "SADD k v", "HSET k f v", "ZADD k 1 v", "XADD k * f v"]
    if not server.binary.valkey and server.binary.version >= (8, 8):
        makers += ["ARSET k 0 v", "VADD k VALUES 1 1 v"]
    server("BF.ADD", "f", "a")
    commands = [
        *("BF.EXISTS k a", "BF.MEXISTS k a", "BF.CHECK k a", "BF.ADD k a", "BF.STATS k"),
        *("BF.BULKADD k LINES a", "BF.BULKEXISTS k LINES a", "BF.CLEAR k", "BF.LOADCHUNK k 1 x"),
        *("BF.MERGE k f", "BF.MERGE f k"),
    ]
    for maker in makers:
        server("DEL", "k")
        server(*maker.split())
        before = digest(server)
        for command in commands:
            assert error_of(server, *command.split()).startswith("WRONGTYPE"), (maker, command)
        assert digest(server) == before
