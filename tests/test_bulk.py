"""BF.BULKADD and BF.BULKEXISTS."""

import random

import pytest

from support.filters import LAYOUTS, digest, error_of, ids, names


def characters(answers):
    return "".join(map(str, answers)).encode()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_item_is_the_same_whichever_command_brings_it(start, layout):
    server = start(module_args=["LAYOUT", layout])
    items = random.Random(1).choices(names("item", 5000, 10_000), k=8000)
    expected = characters(server("BF.MADD", "madd", *items))
    assert server("BF.BULKADD", "lines", "lines", b"\n".join(items)) == expected
    assert server("BF.BULKADD", "fixed", "Fixed", 10, b"".join(items)) == expected
    assert characters(server("BF.ADD", "add", item) for item in items) == expected
    assert len({digest(server, key) for key in ["madd", "lines", "fixed", "add"]}) == 1
    probes = names("item", 20_000, 10_000)
    expected = characters(server("BF.MEXISTS", "madd", *probes))
    assert server("BF.BULKEXISTS", "madd", "LINES", b"\n".join(probes)) == expected
    assert server("BF.BULKEXISTS", "madd", "FIXED", 10, b"".join(probes)) == expected


def test_text_as_people_save_it(server):
    server("BF.MADD", "expected", "a", "b c", "é")
    for text, answers in [
        ("a\nb c\né\na\n", b"1110"),
        ("a\nb c\né\na", b"1110"),
        ("a\r\nb c\r\né\r\na\r\n", b"1110"),
        ("\ufeffa\r\nb c\né\r\na\r", b"1110"),
        ("\na\n\r\nb c\né\n\n", b"010110"),
    ]:
        server("DEL", "k")
        assert server("BF.BULKEXISTS", "k", "LINES", text) == b"0" * len(answers)
        assert server("BF.BULKADD", "k", "LINES", text) == answers, text
        assert digest(server, "k") == digest(server, "expected"), text


def test_a_blank_line_is_no_item(server):
    assert server("BF.BULKADD", "k", "LINES", "\n\r\n") == b"00"
    assert (
        server("BF.BULKADD", "k", "LINES", "") == server("BF.BULKADD", "k", "FIXED", 4, "") == b""
    )
    assert server("DBSIZE") == 0
    server("BF.MADD", "k", "", "a")
    assert server("BF.BULKEXISTS", "k", "LINES", "\na\n") == b"01"


@pytest.mark.parametrize("command", ["BF.BULKADD", "BF.BULKEXISTS"])
def test_bad_input_names_the_cause(server, command):
    for arguments, cause in [
        (["LINES", "\ufeffa\n".encode("utf-16-le")], "UTF-16"),
        (["LINES", "\ufeffa\n".encode("utf-16-be")], "UTF-16"),
        (["FIXED", 4, "abcdefghi"], "length 9 is not a multiple of the width 4"),
        (["FIXED", 0, "a"], "width must be"),
        (["FIXED", -1, "a"], "width must be"),
        (["FIXED", "a"], "wrong number of arguments"),
        (["LINES", "a", "b"], "wrong number of arguments"),
        (["CSV", "a"], "unknown packing"),
        (["FIXED", 1, bytes(10_000_001)], "more than 10000000 items"),
        (["LINES", b"a\n" * 10_000_001], "more than 10000000 items"),
    ]:
        assert cause in error_of(server, command, "k", *arguments)
    assert server("DBSIZE") == 0


@pytest.mark.one_server
def test_a_call_at_the_limit(server):
    assert server("BF.BULKADD", "k", "FIXED", 1, bytes(10_000_000)) == b"1".ljust(10_000_000, b"0")


def test_a_filter_that_fills_midway_marks_what_did_not_go_in(server):
    server("BF.RESERVE", "k", 1e-9, 2, "NONSCALING")
    assert server("BF.BULKADD", "k", "LINES", "a\n\na\nb\nc\n\nd") == b"1001!0!"
    assert server("BF.MEXISTS", "k", "a", "b", "c", "d") == [1, 1, 0, 0]
    server("BF.RESERVE", "f", 1e-9, 300, "NONSCALING")
    assert server("BF.BULKADD", "f", *ids(500)) == b"1" * 300 + b"!" * 200
