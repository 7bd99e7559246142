"""The dupefilter, called as the schedulers call it."""

import time

import pytest
from scrapy import Request, Spider
from scrapy.utils.test import get_crawler
from scrapy_redis.dupefilter import RFPDupeFilter

from ironbloom import AddError, MismatchError
from ironbloom.scrapy import DupeFilter

SHARD = "site:bloom:0-of-1"


def request(page, **options):
    return Request(f"http://site.example/{page}", **options)


@pytest.fixture
def worker(server):
    def make(spider="site", **settings):
        connection = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": server.port}
        crawler = get_crawler(Spider, {"TWISTED_REACTOR": None, **connection, **settings})
        crawler.spider = Spider.from_crawler(crawler, spider)
        return DupeFilter.from_crawler(crawler)

    return make


def asked_rate(server, key=SHARD):
    reply = server("BF.INFO", key, "ERROR")
    return float(reply[0] if isinstance(reply, list) else reply)


def test_a_request_costs_one_command(worker, server):
    dupefilter = worker(IRONBLOOM_SHARDS=3)
    server("CONFIG", "RESETSTAT")
    seen = [dupefilter.request_seen(request(page % 50)) for page in range(100)]
    assert seen == [False] * 50 + [True] * 50
    calls = {
        k: v.split(",")[0] for k, v in server.info("commandstats").items() if "config" not in k
    }
    assert {k.lower(): v for k, v in calls.items()} == {"cmdstat_bf.insert": "calls=100"}


def test_defaults(worker, server):
    worker()
    assert asked_rate(server) == 1e-6
    assert server("BF.INFO", SHARD, "CAPACITY") == [1_000_000]


def test_settings_may_be_text_as_on_the_command_line(worker, server):
    worker(IRONBLOOM_KEY="seen:%(spider)s", IRONBLOOM_ERROR_RATE="1e-4", IRONBLOOM_CAPACITY="5e3")
    assert asked_rate(server, "seen:site:0-of-1") == 1e-4
    assert server("BF.INFO", "seen:site:0-of-1", "CAPACITY") == [5000]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("IRONBLOOM_ERROR_RATE", 0),
        ("IRONBLOOM_ERROR_RATE", 1.5),
        ("IRONBLOOM_ERROR_RATE", "nan"),
        ("IRONBLOOM_ERROR_RATE", "1%"),
        ("IRONBLOOM_CAPACITY", -1),
        ("IRONBLOOM_CAPACITY", [1]),
        ("IRONBLOOM_SHARDS", 0),
        ("IRONBLOOM_SHARDS", 2.5),
        ("IRONBLOOM_WINDOW", "7d"),
        ("IRONBLOOM_WINDOW", -5),
        ("IRONBLOOM_KEY", ""),
        ("IRONBLOOM_KEY", "%(name)s"),
        ("IRONBLOOM_TAKE_OVER", "site:dupefilter"),
        ("IRONBLOOM_RATE", 0.01),
    ],
)
def test_a_bad_setting_is_named(worker, server, name, value):
    with pytest.raises(ValueError, match=name):
        worker(**{name: value})
    assert server("DBSIZE") == 0


def test_spiders_have_separate_filters_unless_the_key_joins_them(worker):
    assert [worker(name).request_seen(request(1)) for name in "aba"] == [False, False, True]
    joined = [worker(name, IRONBLOOM_KEY="all").request_seen(request(1)) for name in "ab"]
    assert joined == [False, True]


def test_the_projects_fingerprinter_decides(worker):
    class IgnoreCase:
        def fingerprint(self, request):
            return request.url.lower().encode()

    dupefilter = worker(REQUEST_FINGERPRINTER_CLASS=IgnoreCase)
    assert [dupefilter.request_seen(request(page)) for page in "aAb"] == [False, True, False]


def test_a_job_directory_keeps_the_filter_unless_told_not_to(worker, tmp_path):
    for settings, kept in [({}, True), ({"SCHEDULER_PERSIST": False}, False)]:
        dupefilter = worker(JOBDIR=str(tmp_path / "job"), **settings)
        dupefilter.request_seen(request(1))
        dupefilter.close("shutdown")
        assert worker().request_seen(request(1)) is kept


def test_a_page_that_is_linked_often_still_comes_due(worker):
    dupefilter = worker(IRONBLOOM_WINDOW=2)
    start = time.monotonic()
    assert not dupefilter.request_seen(request(1))
    while dupefilter.request_seen(request(1)):
        assert time.monotonic() - start < 20
        time.sleep(0.05)
    assert time.monotonic() - start >= 1.99
    assert dupefilter.request_seen(request(1))


def test_a_worker_keeps_its_settings_after_another_clears(worker, server):
    settings = {"IRONBLOOM_ERROR_RATE": 1e-5, "IRONBLOOM_WINDOW": 3600}
    staying, leaving = worker(**settings), worker(**settings)
    assert not staying.request_seen(request(1))
    leaving.close("finished")
    assert [staying.request_seen(request(1)) for _ in range(2)] == [False, True]
    assert asked_rate(server) == 1e-5
    with pytest.raises(MismatchError, match="has window 3600"):
        worker()


def test_a_changed_shard_count_is_refused(worker):
    worker()
    with pytest.raises(MismatchError, match="has 1 shards, not 4"):
        worker(IRONBLOOM_SHARDS=4)


def test_out_of_memory_is_not_read_as_seen(worker, server):
    dupefilter = worker()
    server("CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(AddError, match="maxmemory"):
        dupefilter.request_seen(request(1))
    server("CONFIG", "SET", "maxmemory", 0)
    assert not dupefilter.request_seen(request(1))


def fill_set(server, requests, key="site:dupefilter"):
    original = RFPDupeFilter(server.client(), key)
    server("SADD", key, *map(original.request_fingerprint, requests))


@pytest.mark.parametrize("decode", [False, True])
def test_taking_over_a_set(worker, server, decode):
    requests = [request(page) for page in range(12_000)] + [request(0, method="POST", body=b"\xff")]
    fill_set(server, requests, "old:site")
    dupefilter = worker(
        IRONBLOOM_TAKE_OVER=True,
        IRONBLOOM_SHARDS=3,
        SCHEDULER_DUPEFILTER_KEY="old:%(spider)s",
        REDIS_DECODE_RESPONSES=decode,
    )
    assert all(map(dupefilter.request_seen, requests[::10]))
    assert not dupefilter.request_seen(request("new"))
    assert sum(server("BF.CARD", f"site:bloom:{i}-of-3") for i in range(3)) == len(requests) + 1
    assert server("SCARD", "old:site") == len(requests)


def test_a_set_is_copied_again_only_if_it_grew(worker, server):
    fill_set(server, [request(1)])
    worker(IRONBLOOM_TAKE_OVER=True)
    fill_set(server, [request(2)])
    dupefilter = worker(IRONBLOOM_TAKE_OVER=True)
    assert dupefilter.request_seen(request(2))

    dupefilter.clear()
    assert not worker(IRONBLOOM_TAKE_OVER=True).request_seen(request(2))


def test_workers_agree_on_fingerprints_after_a_take_over_and_a_clear(worker, server):
    fill_set(server, [request(1)])
    first = worker(IRONBLOOM_TAKE_OVER=True)
    first.clear()
    assert not first.request_seen(request(1))
    assert worker().request_seen(request(1))


def test_an_unused_or_missing_set_is_pointed_out(worker, server, caplog):
    worker(IRONBLOOM_TAKE_OVER=True)
    assert "no set at 'site:dupefilter'" in caplog.text
    fill_set(server, [request(1)])
    assert not worker().request_seen(request(1))
    assert "set IRONBLOOM_TAKE_OVER = True" in caplog.text


def test_taking_over_another_type_is_refused(worker, server):
    server("SET", "site:dupefilter", "text")
    with pytest.raises(ValueError, match="'site:dupefilter' is not a set"):
        worker(IRONBLOOM_TAKE_OVER=True)
