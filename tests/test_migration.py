"""The ways in from a running RedisBloom, and back. These run when REDISBLOOM_SO is given."""

import random
import shutil
import threading
from base64 import b64decode

import pytest
import redis

from support.filters import catch_up, has_all, load_chunks, names, scandump
from support.server import StartError, wait_until
from test_redisbloom_data import recorded

pytestmark = [pytest.mark.peer, pytest.mark.one_server]


def test_a_replica_promoted_during_writes_has_every_replicated_item(
    start, start_replica, peer_module
):
    primary = start(module=peer_module)
    primary("BF.MADD", "before", *names("before", 5000))
    replica = start_replica(primary, "--propagation-error-behavior", "panic")
    primary("BF.RESERVE", "typo", 0.001, 50, "NONSCALNG")
    primary("BF.RESERVE", "full", 0.2, 30, "NONSCALING")
    confirmed, stop = [], threading.Event()

    def write():
        client = primary.connect()
        while not stop.is_set():
            items = names("live", 20, 20 * len(confirmed))
            for command in ["MADD before", "MADD auto", "MADD typo", "MADD full", "INSERT bare i"]:
                client.execute_command(*f"BF.{command}".split(), *items)
            if client.execute_command("WAIT", 1, 200) == 0:
                return
            confirmed.append(items)

    writer = threading.Thread(target=write)
    writer.start()
    wait_until(lambda: len(confirmed) > 200)
    replica("REPLICAOF", "NO", "ONE")
    stop.set()
    writer.join()
    items = [item for batch in confirmed for item in batch]
    assert all(has_all(replica, key, items) for key in ["before", "auto", "typo", "bare"])
    assert has_all(replica, "before", names("before", 5000))
    assert scandump(replica, "full") == scandump(primary, "full")


def test_the_way_back(start, start_replica, peer_module, tmp_path):
    ours = start(module_args=["LAYOUT", "redisbloom"])
    follower = start_replica(ours, module=peer_module)
    ours("BF.MADD", "auto", *names("in", 3000))
    ours(
        "BF.INSERT", "fixed", "CAPACITY", 5000, "NONSCALING", "EX", 999, "ITEMS", *names("in", 3000)
    )
    catch_up(ours, follower)
    assert all(scandump(follower, key) == scandump(ours, key) for key in ["auto", "fixed"])
    follower.kill()

    ours("RESTORE", "early", 0, b64decode(recorded("v1.1.1")["auto"]["dump"]))
    ours("BF.MADD", "early", *names("more", 20_000))
    ours("BF.MERGE", "merged", "auto", "fixed", "early")
    wait_until(lambda: ours.info("persistence")["rdb_bgsave_in_progress"] == "0")
    ours("SAVE")
    shutil.copy(ours.directory / "dump.rdb", tmp_path)
    theirs = start(module=peer_module, directory=tmp_path)
    for key in ["auto", "fixed", "early", "merged"]:
        theirs("RESTORE", f"{key}:restored", 0, ours("DUMP", key))
        load_chunks(theirs, f"{key}:loaded", scandump(ours, key))
        for copy in [key, f"{key}:restored", f"{key}:loaded"]:
            assert has_all(theirs, copy, names("in", 3000))
            assert theirs("BF.DEBUG", copy) == ours("BF.DEBUG", key)
            assert theirs("BF.INFO", copy) == ours("BF.INFO", key)


def test_both_build_the_same_bits_from_any_parameters(start, peer_module):
    ours, theirs = start(module_args=["LAYOUT", "redisbloom"]), start(module=peer_module)
    draw = random.Random(1)
    early = b64decode(recorded("v2.0.3")["grown"]["dump"])
    ours("RESTORE", "0", 0, early)
    theirs("RESTORE", "0", 0, ours("DUMP", "0"))
    for key in map(str, range(200)):
        reserve = [f"{10 ** -draw.uniform(0.1, 12):.2g}", draw.randint(1, 900), "EXPANSION"]
        reserve.append(draw.randint(2, 5))
        for server in (ours, theirs):
            if key != "0":
                server("BF.RESERVE", key, *reserve)
            server("BF.MADD", key, *names(key, 20_000 if key == "0" else 2000))
        assert ours("BF.DEBUG", key) == theirs("BF.DEBUG", key), reserve
        assert scandump(ours, key)[1:] == scandump(theirs, key)[1:], reserve


def test_redisbloom_being_loaded_stops_the_load(start, peer_module):
    with pytest.raises(StartError, match="probably RedisBloom.*remove its loadmodule line"):
        start("--loadmodule", peer_module)


def test_redisbloom_refuses_a_native_filter(start, peer_module):
    ours, theirs = start(), start(module=peer_module)
    ours("BF.ADD", "k", "a")
    with pytest.raises(redis.ResponseError):
        load_chunks(theirs, "k", scandump(ours, "k"))
