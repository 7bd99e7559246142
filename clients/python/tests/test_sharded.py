"""The sharded filter on one server."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from ironbloom import AddError, MismatchError, ModuleMissingError, ShardedFilter
from support.server import ROOT, binaries

MANUAL = (ROOT / "docs/python.md").read_text(encoding="utf-8")


def urls(start, stop):
    return [b"https://site.example/page/%d" % number for number in range(start, stop)]


def open_filter(server, **options):
    return ShardedFilter(server.client(), "seen", **{"shards": 4, "capacity": 10_000, **options})


@pytest.mark.parametrize("binary", binaries(), ids=str)
@pytest.mark.parametrize("options", [{"protocol": 2}, {"protocol": 3, "decode_responses": True}])
def test_answers_match_a_set_in_the_callers_order(start_server, binary, options):
    client = start_server(binary=binary).client(**options)
    ShardedFilter(client, b"\xffseen", shards=3, capacity=10_000, error_rate=1e-9)
    seen = ShardedFilter(client, b"\xffseen", shards=3, capacity=10_000, error_rate=1e-9)
    chance = random.Random(1)
    pool = [chance.randbytes(chance.randrange(40)) for _ in range(8000)]
    items = chance.choices(pool, k=10_000)
    first = {item: index for index, item in reversed(list(enumerate(items)))}
    assert seen.add_many(iter(items)) == [first[item] == index for index, item in enumerate(items)]
    assert seen.exists_many(pool) == [item in first for item in pool]


def test_single_items_text_and_empty_batches(server):
    seen = open_filter(server)
    assert seen.exists("é") is False
    assert seen.add("é") is True
    assert seen.add("é".encode()) is False
    assert seen.exists("é") is True
    assert seen.add_many([]) == seen.exists_many([]) == []


@pytest.mark.parametrize("items", ["url", b"url", [b"url", 7], [None]])
def test_what_is_not_a_collection_of_items_adds_nothing(server, items):
    seen = open_filter(server)
    with pytest.raises(TypeError):
        seen.add_many(items)
    assert sum(server("BF.CARD", f"seen:{shard}-of-4") for shard in range(4)) == 0


def test_the_manuals_routing_vectors(server):
    vectors = re.findall(r"^\| `(.*)` \| \d+ \| `(\S+)` \| `(\S+)` \|$", MANUAL, re.MULTILINE)
    assert len(vectors) >= 4
    for item, *keys in vectors:
        for shards, key in zip([10, 512], keys, strict=True):
            server("FLUSHALL")
            open_filter(server, shards=shards).add(item)
            assert server("BF.EXISTS", key, item) == 1
            assert server("GET", "seen:shards") == b"%d" % shards


def test_the_rate_holds_and_no_shard_grows_at_capacity(server):
    seen = open_filter(server, shards=16, capacity=100_000, error_rate=0.01)
    seen.add_many(urls(0, 100_000))
    assert all(server("BF.INFO", f"seen:{shard}-of-16", "FILTERS") == [1] for shard in range(16))
    assert 0 < sum(seen.exists_many(urls(100_000, 200_000))) <= 1000


def test_clients_that_start_together_hear_new_once_for_each_item(server):
    def work(_):
        return open_filter(server, error_rate=1e-9).add_many(urls(0, 5000))

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(work, range(4)))
    assert list(map(sum, zip(*answers, strict=True))) == [1] * 5000


@pytest.mark.parametrize(
    "option",
    [{"shards": 0}, {"shards": True}, {"capacity": "9"}, {"error_rate": 1.0}, {"window": 0}],
)
def test_a_bad_argument_is_named(server, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        open_filter(server, **option)


def test_a_mismatched_shard_count_changes_nothing(server):
    open_filter(server).add("a")
    keys = set(server("KEYS", "*"))
    with pytest.raises(MismatchError, match="has 4 shards, not 5"):
        open_filter(server, shards=5)
    assert set(server("KEYS", "*")) == keys
    assert open_filter(server).exists("a")


def test_the_count_is_still_guarded_after_a_clear(server):
    running = open_filter(server)
    open_filter(server).clear()
    assert server("DBSIZE") == 0
    assert running.add("a")
    with pytest.raises(MismatchError):
        open_filter(server, shards=8)

    running.clear()
    open_filter(server, shards=8)
    with pytest.raises(MismatchError, match="has 8 shards, not 4"):
        running.add("a")


@pytest.mark.parametrize(("first", "second"), [(None, 60), (60, None), (60, 90)])
def test_a_changed_window_is_refused(server, first, second):
    open_filter(server, window=first).add("a")
    with pytest.raises(MismatchError, match=f"has window {first}, not {second}"):
        open_filter(server, window=second)
    assert open_filter(server, window=first).exists("a")


def test_a_layout_that_the_server_refuses_leaves_nothing(server):
    with pytest.raises(redis.RedisError, match="capacity 1,000,000,000,000,000 "):
        open_filter(server, capacity=10**15)
    assert server("DBSIZE") == 0


def test_a_full_shard_reports_which_items_went_in(server):
    server("BF.RESERVE", "seen:0-of-4", 1e-9, 10, "NONSCALING")
    seen, items = open_filter(server, error_rate=1e-9), urls(0, 400)
    with pytest.raises(AddError, match="filter is full") as caught:
        seen.add_many(items)
    assert set(caught.value.answers) == {True, None}
    assert [answer is True for answer in caught.value.answers] == seen.exists_many(items)


def test_a_server_out_of_memory_refuses_adds_and_answers_reads(server):
    open_filter(server).add("a")
    server("CONFIG", "SET", "maxmemory", 1)
    seen = open_filter(server)
    with pytest.raises(AddError, match="maxmemory") as caught:
        seen.add_many(["b", "c"])
    assert caught.value.answers == [None, None]
    assert seen.exists_many(["a", "b"]) == [True, False]


def test_a_server_without_the_module(start_server):
    server = start_server(module=None)
    with pytest.raises(ModuleMissingError, match=f"127.0.0.1:{server.port} has not loaded"):
        open_filter(server)
    assert server("DBSIZE") == 0
