"""Replicas and the AOF get decisions, and only real changes."""

import threading
import time

import pytest
import redis

from support.filters import (
    LAYOUTS,
    catch_up,
    digest,
    error_of,
    has_all,
    ids,
    make_forms,
    names,
    rewrite_aof,
)
from support.server import wait_until

OTHER_SETTINGS = ["ERROR_RATE", 0.2, "INITIAL_SIZE", 3, "EXPANSION", 0, "MAX_FILTER_BYTES", 100]


def strict(binary):
    return ["--propagation-error-behavior", "panic"] if binary.version >= (7,) else []


def write_everything(server):
    made = make_forms(server)
    server("BF.ADD", "auto", "a")
    server("BF.MADD", "auto", *names("auto", 9000))
    server("BF.MADD", "auto", *names("auto", 9000, 8000))
    server("BF.BULKADD", "bulk", "LINES", b"\n\xef\xbb\xbfmark\r\ncr\r\r\n\xff\xfe\nplain")
    server("BF.BULKADD", "bulk", *ids(500))
    server("BF.BULKADD", "bulk", *ids(900))
    server("BF.INSERT", "full", "CAPACITY", 3, "NONSCALING", "EX", 5000, "ITEMS", *range(9))
    server("BF.RESERVE", "full-bulk", 0.01, 300, "NONSCALING")
    server("BF.BULKADD", "full-bulk", *ids(500))
    server("BF.MERGE", "from-nothing", "missing")
    server("BF.MERGE", "union", "auto", "bulk")
    server("BF.INSERT", "cleared", "ITEMS", *range(500))
    server("BF.CLEAR", "cleared")
    server("EVAL", "return redis.call('BF.MADD', KEYS[1], 'a', 'b')", 1, "lua")
    return made


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_settings_give_identical_filters(start, start_replica, binary, layout):
    other = [*OTHER_SETTINGS, "LAYOUT", LAYOUTS[layout == "native"]]
    primary = start("--appendonly", "yes", *strict(binary), module_args=["LAYOUT", layout])
    replica = start_replica(primary, *strict(binary), module_args=other)
    if layout == "redisbloom":
        primary("BF.MADD", "first", *range(500))
        primary("BF.INSERT", "second", "CAPACITY", 3, "NONSCALING", "EX", 5000, "ITEMS", *range(9))
        primary("BF.MERGE", "third", "first", "second")
        primary("BF.MERGE", "from-nothing", "missing")
        primary("BF.BULKADD", "bulk", *ids(500))
    else:
        write_everything(primary)
    catch_up(primary, replica)
    state = digest(primary)
    assert digest(replica) == state
    primary.module_args, primary.flags = other, (*primary.flags, "--maxmemory", "100kb")
    primary.restart()
    assert digest(primary) == state


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_a_rewritten_aof_loads_under_any_limit(start, preamble):
    server = start("--appendonly", "yes", "--aof-use-rdb-preamble", preamble)
    write_everything(server)
    state = digest(server)
    rewrite_aof(server)
    server.module_args = OTHER_SETTINGS
    server.restart()
    assert digest(server) == state


@pytest.mark.parametrize("load", ["disabled", "on-empty-db", "swapdb"])
def test_diskless_replication(start, start_replica, load):
    primary = start("--repl-diskless-sync", "yes")
    write_everything(primary)
    replica = start_replica(primary, "--repl-diskless-load", load, module_args=OTHER_SETTINGS)
    assert digest(replica) == digest(primary)
    assert ("from socket" in replica.log() or "to parser" in replica.log()) == (load != "disabled")


@pytest.mark.parametrize("options", ["", "CAPACITY 99999", "LAYOUT redisbloom", "WINDOW 60"])
def test_the_digest_covers_the_contents(server, options):
    for key in "ab":
        server("BF.INSERT", key, *options.split(), "ITEMS", key)
    assert digest(server, "a") != digest(server, "b")


def test_a_ttl_is_replicated_as_an_absolute_time(start):
    server = start("--appendonly", "yes")
    server("BF.INSERT", "long", "EX", 100, "ITEMS", "a")
    server("BF.INSERT", "short", "EX", 1, "ITEMS", "a")
    server.stop()
    time.sleep(1.1)
    server.start()
    assert 0 < server("PTTL", "long") < 99_000
    assert server("EXISTS", "short") == 0


def test_an_add_that_changes_nothing_has_no_effect(start, start_replica):
    server = start("--repl-ping-replica-period", 3600)
    start_replica(server)
    made = {key: items for key, items in make_forms(server).items() if items}
    invalidations, cache, watcher = server.client().pubsub(), server.connect(), server.connect()
    invalidations.execute_command("CLIENT", "ID")
    listener = invalidations.parse_response()
    invalidations.subscribe("__redis__:invalidate")
    invalidations.get_message(timeout=30)
    cache.execute_command("CLIENT", "TRACKING", "ON", "REDIRECT", listener, "BCAST")
    watcher.execute_command("WATCH", "marker", *made)

    def effects():
        changes = server.info("persistence")["rdb_changes_since_last_save"]
        return server.info("replication")["master_repl_offset"], changes

    before = effects()
    for key, items in made.items():
        server("BF.ADD", key, items[0])
        server("BF.MADD", key, *items)
        server("BF.INSERT", key, "ITEMS", *items)
        server("BF.BULKADD", key, "LINES", b"\n".join(items))
        server("BF.SCANDUMP", key, 0)
    server("BF.MADD", "nonscaling", "refused")
    assert effects() == before
    watcher.execute_command("MULTI")
    assert watcher.execute_command("EXEC") == []

    watcher.execute_command("WATCH", "list")
    server("BF.ADD", "list", "new")
    watcher.execute_command("MULTI")
    assert watcher.execute_command("EXEC") is None
    assert invalidations.get_message(timeout=30)["data"] == [b"list"]


def test_duplicates_are_left_out_of_the_stream(start, start_replica):
    server = start()
    start_replica(server)
    server("BF.MADD", "k", *names("item", 9000))
    for first, send in [
        (9000, lambda items: server("BF.MADD", "k", *items)),
        (10_000, lambda items: server("BF.BULKADD", "k", "LINES", b"\n".join(items))),
    ]:
        before = int(server.info("replication")["master_repl_offset"])
        send(names("item", 9000) + names("item", 1000, first))
        assert int(server.info("replication")["master_repl_offset"]) - before < 1000 * 18


@pytest.mark.parametrize("preamble", ["yes", "no"])
@pytest.mark.parametrize("moment", ["plain", "during a rewrite", "after a rewrite"])
def test_kill_9_loses_no_acknowledged_add(start, preamble, moment):
    server = start(
        "--appendonly", "yes", "--appendfsync", "always", "--aof-use-rdb-preamble", preamble
    )
    made = make_forms(server)
    keys, acknowledged = ["list", "unsized", "window", "redisbloom", "new"], []

    def write():
        client = server.connect()
        try:
            while True:
                key, items = (
                    keys[len(acknowledged) % 5],
                    names("live", 100, 100 * len(acknowledged)),
                )
                client.execute_command("BF.MADD", key, *items)
                acknowledged.append((key, items))
        except redis.ConnectionError:
            return

    writer = threading.Thread(target=write)
    writer.start()
    if moment == "during a rewrite":
        server("CONFIG", "SET", "rdb-key-save-delay", 300_000)
        server("BGREWRITEAOF")
    elif moment == "after a rewrite":
        rewrite_aof(server)
    enough = len(acknowledged) + 40
    wait_until(lambda: len(acknowledged) > enough)
    rewriting = server.info("persistence")["aof_rewrite_in_progress"] == "1"
    server.kill()
    writer.join()
    assert rewriting == (moment == "during a rewrite")
    server.start()
    assert all(has_all(server, key, items) for key, items in [*acknowledged, *made.items()])


@pytest.mark.one_server
@pytest.mark.parametrize("window", [[], ["WINDOW", 4_000_000_000]])
def test_a_list_becomes_a_layer_on_the_replica_too(start, start_replica, window):
    """At this rate, a few of the items that outgrow a list find their bits set in the layer."""
    primary = start()
    replica, keys = start_replica(primary), range(300)
    for key in keys:
        primary("BF.RESERVE", key, 0.25, 100, *window)
    for step in range(60):
        with primary.connection.pipeline(transaction=False) as pipe:
            for key in keys:
                pipe.execute_command("BF.ADD", key, f"{key} {step}")
            pipe.execute()
        catch_up(primary, replica)
        assert digest(replica) == digest(primary)
    assert b"hashes:0" not in primary("BF.DEBUG", 0)[1]


def test_an_add_refused_as_its_list_is_outgrown_leaves_no_trace(start):
    server = start(module_args=["MAX_FILTER_BYTES", "100kb"])
    server("BF.INSERT", "k", "CAPACITY", 10, "EXPANSION", 32768, "ITEMS", *range(10))
    before = digest(server)
    assert "max-filter-bytes" in error_of(server, "BF.ADD", "k", "one more")
    assert digest(server) == before
