"""BF.CHECK, BF.CLEAR, BF.STATS, the creation options, INFO and keyspace events."""

import pytest

from support.filters import (
    LAYOUTS,
    digest,
    error_of,
    has_all,
    ids,
    make_forms,
    measured_rate,
    names,
    stats,
)
from support.server import wait_until


@pytest.mark.parametrize("rate", [0.03, 0.01])
def test_the_textbook_experiment(server, rate):
    server("BF.RESERVE", "k", rate, 10_000)
    server("BF.MADD", "k", *range(10_000))
    assert server("BF.MEXISTS", "k", *range(10_000)) == [1] * 10_000
    assert sum(server("BF.MEXISTS", "k", *range(20_000, 30_000))) <= rate * 10_000


def test_items_are_known_after_a_restart(server):
    made = make_forms(server)
    before = digest(server)
    server("SAVE")
    server.restart()
    assert digest(server) == before
    assert all(has_all(server, key, items) for key, items in made.items())


@pytest.mark.parametrize("options", [[], ["CAPACITY", 100]])
@pytest.mark.parametrize("expansion", [1, 2, 7])
def test_growth_is_reported_as_asked_whatever_is_stored(server, options, expansion):
    capacity, added = 0, 0
    for layers in range(1, {1: 33, 2: 9, 7: 5}[expansion]):
        capacity += 100 * expansion ** (layers - 1)
        for count in (added + 1, capacity):
            items = names("item", count - added, added)
            creation = [*options, "ERROR", 1e-9, "EXPANSION", expansion]
            if items:
                server("BF.INSERT", "k", *creation, "ITEMS", *items)
            added = count
            found = stats(server, "k")
            assert (found["layers"], found["capacity"], found["items"]) == (layers, capacity, added)


@pytest.mark.parametrize("capacity", [1, 50, 3000, 70_000])
def test_nonscaling_refuses_at_its_capacity_in_every_form(server, capacity):
    server("BF.RESERVE", "k", 0.01, capacity, "NONSCALING")
    assert server("BF.BULKADD", "k", *ids(2 * capacity)).count(b"1") == capacity
    assert server("BF.CARD", "k") == capacity


def test_check_is_mexists_with_a_filter_required(server):
    server("BF.ADD", "k", "a")
    assert server("BF.CHECK", "k", "a", "b") == [1, 0]
    server("DEL", "k")
    assert error_of(server, "BF.CHECK", "k", "a") == "not found"


def test_clear_keeps_parameters_and_ttl(server):
    for key, items in make_forms(server).items():
        kept = ["error_rate", "layout", "window"]
        before = [stats(server, key)[name] for name in kept], server("BF.INFO", key, "EXPANSION")
        server("EXPIRE", key, 500)
        assert server("BF.CLEAR", key) == b"OK"
        after = [stats(server, key)[name] for name in kept], server("BF.INFO", key, "EXPANSION")
        assert after == before or key == "merged", key
        assert (server("BF.CARD", key), stats(server, key)["layers"]) == (0, 1)
        assert 0 < server("TTL", key) <= 500
        assert not any(server("BF.MEXISTS", key, "a", *items))
        assert server("BF.ADD", key, "a") == 1
    assert float(stats(server, "merged")["error_rate"]) == 0.01
    assert server("BF.INFO", "grown", "CAPACITY") == [10]


def test_ex_acts_only_at_creation(server):
    server("BF.INSERT", "k", "EX", 100, "ITEMS", "a")
    server("BF.INSERT", "k", "EX", 9999, "ITEMS", "b")
    assert 90 < server("TTL", "k") <= 100


def test_a_seed_changes_the_false_positives(server):
    def false_positives(key, *seed):
        server("BF.RESERVE", key, 0.1, 1000, *seed)
        server("BF.BULKADD", key, *ids(1000))
        return server("BF.BULKEXISTS", key, *ids(2000, 1000))

    seeded = false_positives("a", "SEED", b"\x00\xff")
    assert seeded == false_positives("b", "SEED", b"\x00\xff")
    assert len({seeded, false_positives("c", "SEED", "other"), false_positives("d")}) == 3


@pytest.mark.parametrize("options", [[], ["LAYOUT", "redisbloom"], ["WINDOW", 60]])
def test_validatescaleto(start, options):
    server = start(module_args=["MAX_FILTER_BYTES", "4mb"])
    reserve = ["BF.RESERVE", "k", 0.01, 1000, *options, "VALIDATESCALETO"]
    assert "could not grow" in error_of(server, *reserve, 5_000_000)
    assert server("DBSIZE") == 0
    assert server(*reserve, 250_000) == b"OK"
    assert b"!" not in server("BF.BULKADD", "k", *ids(250_000))


@pytest.mark.one_server
@pytest.mark.parametrize(
    "options", ["", "CAPACITY 200000", "CAPACITY 9000", "LAYOUT redisbloom", "WINDOW 999999"]
)
def test_the_estimated_rate_is_the_measured_one(server, options):
    server("BF.INSERT", "k", "ERROR", 0.05, *options.split(), "ITEMS", "a")
    server("BF.BULKADD", "k", *ids(150_000))
    found = stats(server, "k")
    measured = measured_rate(server, "k", 2_000_000)
    assert float(found["estimated_error_rate"]) == pytest.approx(measured, rel=0.15)
    assert float(found["error_rate"]) == float(server("BF.INFO", "k", "ERROR")[0]) == 0.05
    assert float(found["fill"]) == pytest.approx(found["items"] / found["capacity"])
    assert [found["bytes"]] == server("BF.INFO", "k", "SIZE")


def test_the_info_section_counts(start):
    server = start(module_args=["MAX_FILTER_BYTES", "1mb"])
    server("BF.INSERT", "k", "ERROR", 1e-9, "CAPACITY", 2, "ITEMS", *range(7))
    error_of(server, "BF.RESERVE", "large", 0.01, 10**7)
    info = server.info("bf")
    assert (info["bf_filters"], info["bf_growths"], info["bf_refused_allocations"]) == (
        "1",
        "2",
        "1",
    )
    keys = ["k", "copy", *make_forms(server)]
    server("COPY", "grown", "copy")
    server("BF.CLEAR", "unsized")
    for _ in range(2):
        # Valkey frees in the background what a reload replaces.
        wait_until(lambda: server.info("memory")["lazyfree_pending_objects"] == "0")
        assert int(server.info("bf")["bf_bytes"]) == sum(stats(server, k)["bytes"] for k in keys)
        server("DEBUG", "RELOAD")
    server("FLUSHALL", "ASYNC")
    wait_until(lambda: server.info("bf")["bf_filters"] == server.info("bf")["bf_bytes"] == "0")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_events_fire_on_real_changes_only(start, layout):
    server = start("--notify-keyspace-events", "Kd", module_args=["LAYOUT", layout])
    listener = server.client().pubsub()
    listener.subscribe("__keyspace@0__:k")
    listener.get_message(timeout=30)
    server("BF.INSERT", "other", "ITEMS", "z")
    for command, events in [
        ("BF.RESERVE k 0.0001 1", ["reserve"]),
        ("BF.ADD k a", ["add"]),
        ("BF.MADD k a a", []),
        ("BF.BULKADD k LINES b", ["grow", "add"]),
        ("BF.MERGE k other", ["merge"]),
        ("BF.MERGE k other missing", []),
        ("BF.CLEAR k", ["clear"]),
        ("BF.CLEAR k", []),
        ("DEL k", []),
        ("BF.ADD k a", ["reserve", "add"]),
    ]:
        server(*command.split())
        server("PUBLISH", "__keyspace@0__:k", "end")
        seen = iter(lambda: listener.get_message(timeout=30)["data"].decode(), "end")
        assert list(seen) == [f"bloom.{event}" for event in events], command


def test_the_new_commands_work_from_lua(server):
    script = """
        redis.call('BF.INSERT', KEYS[1], 'WINDOW', 60, 'EX', 60, 'SEED', 's', 'ITEMS', 'a')
        local added = redis.call('BF.BULKADD', KEYS[2], 'LINES', 'a\\nb\\na')
        redis.call('BF.MERGE', KEYS[3], KEYS[2])
        redis.call('BF.CLEAR', KEYS[2])
        local window = redis.call('BF.STATS', KEYS[1])[18]
        return {added, redis.call('BF.CHECK', KEYS[3], 'b', 'c'), window}
    """
    assert server("EVAL", script, 3, "w", "k", "m") == [b"110", [1, 0], 60]


@pytest.mark.one_server
@pytest.mark.parametrize("options", ["", "LAYOUT redisbloom", "WINDOW 60"])
def test_extreme_items_and_batches(server, options):
    odd = [b"", b"\x00", b"\x00\x00", b"\xff\r\n", bytes(100_000_000), bytes(100_000_001)]
    assert (
        server("BF.INSERT", b"k\x00\xff", "ERROR", 1e-9, *options.split(), "ITEMS", *odd) == [1] * 6
    )
    many = names("item", 1_000_000)
    assert len(server("BF.MADD", b"k\x00\xff", *many)) == len(many)
    assert has_all(server, b"k\x00\xff", odd + many)
