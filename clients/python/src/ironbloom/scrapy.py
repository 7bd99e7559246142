"""A Scrapy dupefilter: `DUPEFILTER_CLASS = "ironbloom.scrapy.DupeFilter"`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.utils.defer import deferred_from_coro
from scrapy_redis.connection import get_redis_from_settings  # type: ignore[import-untyped]

from ._errors import AddError
from ._settings import read_options
from ._sharded import ShardedFilter
from ._takeover import SetFingerprinter, logger, take_over

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["DupeFilter"]


class DupeFilter(RFPDupeFilter):
    """Keeps request fingerprints in a Bloom filter that all the workers of a crawl share.

    Scrapy's scheduler calls `from_crawler`, `open` and `close`. That of scrapy-redis calls only
    `from_spider` and `clear`, and applies the persist and flush settings itself.
    """

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        super().__init__(
            debug=settings.getbool("DUPEFILTER_DEBUG"), fingerprinter=crawler.request_fingerprinter
        )
        if crawler.spider is None:
            raise ValueError("the dupefilter needs a crawler that has created its spider")
        self._crawler = crawler
        self._stopping: object = None
        self._options = options = read_options(settings, crawler.spider.name)
        client = get_redis_from_settings(settings)
        self._seen = ShardedFilter(
            client,
            options.key,
            shards=options.shards,
            capacity=options.capacity,
            error_rate=options.error_rate,
            window=options.window,
            refresh=False,
        )

        # The marker outlasts the set, the setting and `clear`, so that every worker on this key
        # keeps computing the same fingerprints.
        marker_key = f"{options.key}:taken-over"
        if options.take_over:
            take_over(client, options.set_key, marker_key, self._seen)
        if client.exists(marker_key):
            self.fingerprinter = SetFingerprinter()
        elif client.exists(options.set_key):
            logger.warning(
                "Ignoring the fingerprints in %r. To use them, set IRONBLOOM_TAKE_OVER = True",
                options.set_key,
            )

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def from_spider(cls, spider: Spider) -> Self:
        return cls(spider.crawler)

    def request_seen(self, request: Request) -> bool:
        try:
            return not self._seen.add(self.fingerprinter.fingerprint(request))
        except AddError:
            # Scrapy only logs the error, and would drain its queue while losing every link.
            if self._crawler.crawling and (engine := self._crawler.engine) and not self._stopping:
                self._stopping = deferred_from_coro(
                    engine.close_spider_async(reason="dupefilter_error")
                )
            raise

    def open(self) -> None:
        if self._options.flush_on_start:
            self.clear()

    def close(self, reason: str) -> None:
        if not self._options.persist:
            self.clear()

    def clear(self) -> None:
        """Forgets every request, for all workers."""
        self._seen.clear()
