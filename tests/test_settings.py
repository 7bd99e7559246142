"""Module arguments, CONFIG, the example configuration, and what the server is told of commands."""

import re

import pytest
import redis

from support.filters import digest, error_of, make_forms, pairs, stats
from support.server import MODULE, ROOT, StartError

FROM_7 = pytest.mark.servers(condition=lambda server: server.version >= (7,))
REDIS_8 = pytest.mark.servers(condition=lambda s: not s.valkey and s.version >= (8,))
EXAMPLE = (ROOT / "redis.conf.example").read_text()


def defaults_in_use(server):
    server("DEL", "k")
    server("BF.ADD", "k", "a")
    found = stats(server, "k")
    expansion = server("BF.INFO", "k", "EXPANSION")[0]
    return float(found["error_rate"]), found["capacity"], expansion, found["layout"].decode()


def write_config(tmp_path, text):
    (tmp_path / "redis.conf").write_text(
        text.replace("target/release/libironbloom.so", str(MODULE))
    )
    return tmp_path / "redis.conf"


def test_module_arguments(start):
    arguments = ["error_rate", 0.001, "INITIAL_SIZE", 500, "Expansion", 4, "LAYOUT", "redisbloom"]
    server = start(module_args=arguments)
    assert defaults_in_use(server) == (0.001, 500, 4, "redisbloom")
    assert b"bf" in [pairs(module)["name"] for module in server("MODULE", "LIST")]


def test_a_default_that_does_not_scale_gives_way_to_a_window(start):
    server = start(module_args=["EXPANSION", 0])
    assert defaults_in_use(server) == (0.01, 100, None, "native")
    assert server("BF.RESERVE", "w", 0.01, 100, "WINDOW", 60) == b"OK"


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["ERROR_RATE", "1%s%n"], "ERROR_RATE is '1%s%n'; it must be a number from 1e-20"),
        (["INITIAL_SIZE"], "INITIAL_SIZE has no value; it must be a whole number"),
        (["MAX_FILTER_BYTES", "lots"], "it must be a size from 1 to 1024gb"),
        (
            ["CAPACITY", 5],
            "unknown module argument 'CAPACITY'; remove it, or use one of ERROR_RATE",
        ),
    ],
)
def test_a_bad_argument_stops_the_load(start, arguments, line):
    with pytest.raises(StartError, match=re.escape(line)):
        start(module_args=arguments)


def test_a_second_bf_module_stops_the_load(start):
    with pytest.raises(StartError, match="'bf' is loaded already.*remove its loadmodule line"):
        start("--loadmodule", MODULE)


def test_the_example_configuration_starts_a_server(start, tmp_path):
    server = start(config=write_config(tmp_path, EXAMPLE), module=None)
    assert defaults_in_use(server) == (0.01, 100, 2, "native")


@FROM_7
def test_the_example_shows_every_setting_with_its_default(start, tmp_path):
    uncommented = re.sub(r"^# (bf\.)", r"\1", EXAMPLE, flags=re.MULTILINE)
    settings = pairs(start()("CONFIG", "GET", "bf.*"))
    assert set(settings) == set(re.findall(r"^bf\.\S+", uncommented, re.MULTILINE))
    shown = start(config=write_config(tmp_path, uncommented), module=None)
    assert pairs(shown("CONFIG", "GET", "bf.*")) == settings


@FROM_7
def test_config_set_survives_a_rewrite(start, tmp_path):
    server = start(config=write_config(tmp_path, EXAMPLE), module=None)
    values = {
        "bf.error-rate": b"0.0001",
        "bf.initial-size": b"7",
        "bf.expansion-factor": b"3",
        "bf.layout": b"redisbloom",
        "bf.max-filter-bytes": b"1048576",
        "bf.huge-pages": b"no",
        "bf.simd": b"no",
    }
    for name, value in values.items():
        server("CONFIG", "SET", name, value)
        assert "it must be" in error_of(server, "CONFIG", "SET", name, "-1")
    server("CONFIG", "REWRITE")
    server.restart()
    assert pairs(server("CONFIG", "GET", "bf.*")) == values
    assert defaults_in_use(server) == (0.0001, 7, 3, "redisbloom")


@FROM_7
def test_a_configuration_line_wins_over_an_argument(start):
    server = start("--bf.initial-size", 9, module_args=["INITIAL_SIZE", 5, "EXPANSION", 3])
    assert defaults_in_use(server) == (0.01, 9, 3, "native")


@FROM_7
def test_a_bad_configuration_line_stops_the_load(start):
    with pytest.raises(StartError, match="bf.error-rate.*it must be a number"):
        start("--bf.error-rate", 7)


@REDIS_8
def test_redisbloom_names_on_redis_8(start):
    server = start("--bf-error-rate", 0.001, "--bf.initial-size", 9, "--bf-expansion-factor", 3)
    assert defaults_in_use(server) == (0.001, 9, 3, "native")
    server("CONFIG", "SET", "bf-initial-size", 20)
    assert pairs(server("CONFIG", "GET", "bf?initial-size")) == {
        "bf-initial-size": b"20",
        "bf.initial-size": b"20",
    }


@pytest.mark.parametrize(("setting", "narrower"), [("no", "portable"), ("avx2", "avx2")])
def test_every_vector_path_sets_the_same_bits(start, setting, narrower):
    best, capped = start(), start(module_args=["SIMD", setting])
    paths = ["portable", "avx2", "avx512"]
    expected = min(narrower, best.info("bf")["bf_vector_path"], key=paths.index)
    assert capped.info("bf")["bf_vector_path"] == expected
    assert make_forms(best) == make_forms(capped)
    assert digest(best) == digest(capped)


@FROM_7
def test_commands_have_docs_and_key_specifications(server):
    commands = server("COMMAND", "LIST", "FILTERBY", "MODULE", "bf")
    assert len(commands) == 18
    for name, docs in pairs(server("COMMAND", "DOCS", *commands)).items():
        assert pairs(docs)["summary"], name
        assert pairs(pairs(docs)["arguments"][0])["type"] == b"key", name
    assert server("COMMAND", "GETKEYSANDFLAGS", "BF.MERGE", "a", "b", "c") == [
        [b"a", [b"RW", b"access", b"insert"]],
        [b"b", [b"RO", b"access"]],
        [b"c", [b"RO", b"access"]],
    ]


def test_the_keys_of_a_merge_are_known(server):
    assert server("COMMAND", "GETKEYS", "BF.MERGE", "a", "b", "c") == [b"a", b"b", b"c"]


@pytest.mark.parametrize(
    "rules",
    [
        pytest.param(r, marks=pytest.mark.servers(condition=lambda s, v=v: s.version >= v))
        for r, v in [(["+@read"], (7, 2)), (["+@bloom", "-@write"], (7, 4))]
    ],
)
def test_acl_categories(server, rules):
    server("ACL", "SETUSER", "reader", "on", ">secret", "~*", *rules)
    reader = server.client(username="reader", password="secret")
    assert reader.execute_command("BF.EXISTS", "k", "a") == 0
    with pytest.raises(redis.exceptions.NoPermissionError):
        reader.execute_command("BF.ADD", "k", "a")
