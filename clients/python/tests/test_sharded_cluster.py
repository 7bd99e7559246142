"""The sharded filter on a three-node Cluster."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import RedisCluster

from ironbloom import MismatchError, ModuleMissingError, ShardedFilter
from support.cluster import node_id
from support.server import wait_until


def open_filter(cluster, key="seen", **options):
    client = RedisCluster("127.0.0.1", cluster.nodes[0].port)
    options = {"shards": 12, "capacity": 1_000_000, "error_rate": 1e-9, **options}
    return ShardedFilter(client, key, **options)


def batch(number):
    return [b"https://site.example/%d/%d" % (number, page) for page in range(200)]


def test_answers_stay_exact_while_every_shard_moves(cluster):
    seen, idle = open_filter(cluster), open_filter(cluster)
    assert all(node("KEYS", "seen:*-of-12") for node in cluster.nodes)
    assert all(seen.add_many(batch(0)))
    written, stop = [0], threading.Event()

    def write():
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(1)):
            assert seen.add_many(batch(number) + batch(number - 1)) == [True] * 200 + [False] * 200
            written.append(number)

    owners = {key: node for node in cluster.nodes for key in node("KEYS", "*")}
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            for key, source in owners.items():
                target = cluster.nodes[cluster.nodes.index(source) - 1]
                cluster.move_slot(source("CLUSTER", "KEYSLOT", key), source, target)
                assert target("EXISTS", key)
                wait_until(lambda before=written[-1]: written[-1] > before or writer.done())
        finally:
            stop.set()
        writer.result()

    items = [item for number in written for item in batch(number)]
    assert all(idle.exists_many(items))
    assert not any(idle.exists_many(batch(-1)))
    with pytest.raises(MismatchError):
        open_filter(cluster, shards=13)
    idle.clear()
    assert [node("DBSIZE") for node in cluster.nodes] == [0, 0, 0]


def test_a_shard_that_has_moved_while_its_slot_has_not(cluster):
    seen, key = open_filter(cluster), "seen:0-of-12"
    seen.add_many(batch(0))
    source = cluster.owner(key)
    target = cluster.nodes[cluster.nodes.index(source) - 1]
    slot = source("CLUSTER", "KEYSLOT", key)
    target("CLUSTER", "SETSLOT", slot, "IMPORTING", node_id(source))
    source("CLUSTER", "SETSLOT", slot, "MIGRATING", node_id(target))
    source("MIGRATE", "127.0.0.1", target.port, key, 0, 30_000)

    assert seen.add_many(batch(0) + batch(1)) == [False] * 200 + [True] * 200
    assert all(open_filter(cluster).exists_many(batch(0) + batch(1)))
    assert source("CLUSTER", "COUNTKEYSINSLOT", slot) == 0


def test_layouts_that_a_cluster_cannot_spread_or_move_are_refused(cluster):
    with pytest.raises(ValueError, match="use at least 285 shards"):
        open_filter(cluster, shards=64, capacity=10**10, error_rate=1e-6)
    with pytest.raises(ValueError, match="every shard on one node"):
        open_filter(cluster, "{crawl}:seen")
    assert [node("DBSIZE") for node in cluster.nodes] == [0, 0, 0]


def test_one_node_without_the_module_is_named(cluster):
    bare = cluster.nodes[2]
    bare.module = None
    bare.restart()
    with pytest.raises(ModuleMissingError, match=f":{bare.port} has not loaded"):
        open_filter(cluster)
