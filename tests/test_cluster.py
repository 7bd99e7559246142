"""Slot migration and failover during writes, on three primaries with replicas."""

import contextlib
import threading
import time

import pytest
import redis

from conftest import CRASH_SIGNS
from support.cluster import Cluster, node_id
from support.filters import FORMS, catch_up, error_of, has_all, names
from support.server import wait_until

KEYS = {f"{{tag}}{key}": options for key, (options, _) in FORMS.items() if key != "nonscaling"}


@pytest.fixture
def cluster(binary, tmp_path):
    cluster = Cluster(binary, tmp_path, replicas=True)
    yield cluster
    cluster.stop()
    for node in cluster.nodes:
        assert not any(sign in node.log() for sign in CRASH_SIGNS), node.log()


@contextlib.contextmanager
def writing(cluster):
    """Adds to filters of one slot, old and new, and then checks every add that WAIT confirmed."""
    confirmed, stop = [], threading.Event()

    def write():
        for step in range(10**6):
            if stop.is_set():
                return
            key, options = list(KEYS.items())[step % len(KEYS)]
            key, items = key + str(step // 200), names("item", 60, 60 * step)
            try:
                with cluster.owner(key).connect() as client:
                    insert = ["BF.INSERT", key, *options.split(), "ITEMS", *items]
                    # A limit's refusal ends the array, and raises nothing.
                    taken = isinstance(client.execute_command(*insert)[-1], int)
                    if taken and client.execute_command("WAIT", 1, 500) == 1:
                        confirmed.append((key, items))
            except redis.RedisError:
                time.sleep(0.01)

    def go_on():
        enough = len(confirmed) + 100
        wait_until(lambda: len(confirmed) > enough)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        go_on()
        yield
        go_on()
    finally:
        stop.set()
        writer.join()
    owner = cluster.owner("{tag}")
    assert all(has_all(owner, key, items) for key, items in confirmed)


def slot_move(cluster):
    source = cluster.owner("{tag}")
    target = next(node for node in cluster.primaries if node is not source)
    return source("CLUSTER", "KEYSLOT", "{tag}"), source, target


def test_slot_migration_and_then_a_failover(cluster):
    slot, source, target = slot_move(cluster)
    assert "same slot" in error_of(source, "BF.MERGE", "{tag}a", "{other}b")
    heir = cluster.replicas[cluster.primaries.index(target)]
    with writing(cluster):
        cluster.move_slot(slot, source, target)
    with writing(cluster):
        target.kill()
        wait_until(lambda: cluster.owner("{tag}") is heir and b":ok" in heir("CLUSTER", "INFO"))
        # WAIT needs a replica of the new primary.
        target.start()


@pytest.mark.servers(condition=lambda server: server.version >= ((9,) if server.valkey else (8, 4)))
def test_atomic_slot_migration(cluster):
    slot, source, target = slot_move(cluster)
    target("CONFIG", "SET", "bf.max-filter-bytes", 100, "bf.initial-size", 3)
    source("CONFIG", "SET", "rdb-key-save-delay", 100_000)
    source("BF.RESERVE", "{tag}fast", 0.01, 100, "WINDOW", 1)
    source("BF.MADD", "{tag}original", *range(100))
    payload, copies = source("DUMP", "{tag}original"), []
    with writing(cluster):
        if source.binary.valkey:
            source("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", slot, slot, "NODE", node_id(target))
        else:
            target("CLUSTER", "MIGRATION", "IMPORT", slot, slot)

        def moved():
            with contextlib.suppress(redis.RedisError):
                source("BF.ADD", "{tag}fast", time.time())
                source("COPY", "{tag}original", f"{{tag}}copy{len(copies)}")
                copies.append(f"{{tag}}copy{len(copies)}")
                source("RESTORE", f"{{tag}}copy{len(copies)}", 0, payload)
                copies.append(f"{{tag}}copy{len(copies)}")
            return cluster.owner("{tag}") is target

        wait_until(moved)
        assert target("EXISTS", *copies) == len(copies)
        error_of(target, "RESTORE", "{tag}past the limit", 0, payload)
        target("CONFIG", "SET", "bf.max-filter-bytes", "1gb")
    heir = cluster.replicas[cluster.primaries.index(target)]
    catch_up(target, heir)
    assert heir("DEBUG", "DIGEST") == target("DEBUG", "DIGEST")
    assert not any(name.startswith("errorstat_ERR") for name in heir.info("errorstats"))
