"""Whole crawls by Scrapy processes."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from website import PAGES

EACH_PAGE_ONCE = Counter(range(PAGES))
SHARED_QUEUE = "scrapy_redis.scheduler.Scheduler"
both_schedulers = pytest.mark.parametrize(
    "scheduler", ["scrapy.core.scheduler.Scheduler", SHARED_QUEUE], ids=["scrapy", "scrapy-redis"]
)


def crawl(site, server, first=0, **settings):
    """Runs one worker to its end, and returns its log."""
    settings = {
        "DUPEFILTER_CLASS": "ironbloom.scrapy.DupeFilter",
        "REDIS_URL": f"redis://127.0.0.1:{server.port}",
        "USER_AGENT": f"worker-{first}",
        "LOG_LEVEL": "INFO",
        "HTTPPROXY_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        **settings,
    }
    command = [sys.executable, "-m", "scrapy", "runspider", Path(__file__).with_name("spider.py")]
    command += ["-a", f"first={site.url(first)}"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stderr


def assert_clean(log):
    assert "Spider closed" in log and "ERROR" not in log.replace("_ERROR", ""), log


@both_schedulers
def test_two_workers_fetch_each_page_once_and_a_second_run_fetches_nothing(site, server, scheduler):
    # One request at a time, so that a waiting worker cannot take the other's first page.
    settings = {"SCHEDULER": scheduler, "SCHEDULER_PERSIST": True, "CONCURRENT_REQUESTS": 1}
    site.workers_expected = 2
    with ThreadPoolExecutor() as pool:
        for log in pool.map(lambda first: crawl(site, server, first, **settings), [0, 500]):
            assert_clean(log)
            assert "dupefilter/filtered" in log
    assert site.pages == EACH_PAGE_ONCE
    assert len(site.workers) == 2 and min(site.workers.values()) >= 10

    assert_clean(crawl(site, server, 123, **settings))
    assert site.pages == EACH_PAGE_ONCE


@both_schedulers
def test_a_crawl_that_does_not_persist_leaves_nothing(site, server, scheduler):
    settings = {"SCHEDULER": scheduler, "IRONBLOOM_SHARDS": 4, "CLOSESPIDER_PAGECOUNT": 20}
    assert_clean(crawl(site, server, **settings))
    assert len(site.pages) >= 20 and set(site.pages.values()) == {1}
    assert server("KEYS", "*") == []


@both_schedulers
def test_flush_on_start_crawls_again(site, server, scheduler):
    settings = {"SCHEDULER": scheduler, "SCHEDULER_PERSIST": True, "CLOSESPIDER_PAGECOUNT": 5}
    assert_clean(crawl(site, server, **settings))
    assert_clean(crawl(site, server, SCHEDULER_FLUSH_ON_START=True, **settings))
    assert site.pages[0] == 2


def test_a_scrapy_redis_crawl_switches_without_fetching_again(site, server):
    settings = {"SCHEDULER": SHARED_QUEUE, "SCHEDULER_PERSIST": True}
    original = "scrapy_redis.dupefilter.RFPDupeFilter"
    assert_clean(
        crawl(site, server, DUPEFILTER_CLASS=original, CLOSESPIDER_PAGECOUNT=200, **settings)
    )
    assert 200 <= len(site.pages) < 400

    assert_clean(
        crawl(site, server, IRONBLOOM_TAKE_OVER=True, CLOSESPIDER_PAGECOUNT=200, **settings)
    )
    assert 400 <= len(site.pages) < PAGES

    assert server("UNLINK", "site:dupefilter") == 1
    assert_clean(crawl(site, server, **settings))
    assert site.pages == EACH_PAGE_ONCE


def test_a_crawl_on_a_cluster(site, cluster):
    params = json.dumps({"redis_cls": "redis.RedisCluster"})
    settings = {"REDIS_PARAMS": params, "IRONBLOOM_SHARDS": 12, "SCHEDULER_PERSIST": True}
    assert_clean(crawl(site, cluster.nodes[0], **settings))
    assert site.pages == EACH_PAGE_ONCE
    assert all(node("KEYS", "site:bloom:*-of-12") for node in cluster.nodes)


@both_schedulers
def test_a_server_without_the_module_stops_the_crawl(site, start_server, scheduler):
    log = crawl(site, start_server(module=None), SCHEDULER=scheduler)
    assert "has not loaded the Ironbloom module" in log
    assert not site.pages


def test_a_full_filter_stops_the_crawl(site, server):
    server("BF.RESERVE", "site:bloom:0-of-1", 1e-6, 30, "NONSCALING")
    log = crawl(site, server)
    assert "AddError" in log and "filter is full" in log
    assert "Spider closed (dupefilter_error)" in log
