"""Continues a crawl from the fingerprints in a scrapy-redis set."""

import logging
from itertools import islice
from typing import Any

from scrapy import Request
from scrapy_redis.dupefilter import RFPDupeFilter  # type: ignore[import-untyped]

from ._sharded import ShardedFilter

logger = logging.getLogger("ironbloom")

BATCH = 10_000


class SetFingerprinter:
    """Fingerprints a request as scrapy-redis does, which is not as Scrapy does."""

    def __init__(self) -> None:
        self._dupefilter = RFPDupeFilter(server=None, key=None)

    def fingerprint(self, request: Request) -> bytes:
        return str(self._dupefilter.request_fingerprint(request)).encode()


def take_over(client: Any, set_key: str, marker_key: str, seen: ShardedFilter) -> None:
    """Copies the set into the filter, and leaves the set as it is.

    The marker holds the set's size at the last complete copy. So a copy is repeated only if it
    was interrupted, or if workers that have not switched yet added to the set.
    """
    kind = client.type(set_key)
    if kind not in (b"set", "set", b"none", "none"):
        raise ValueError(f"IRONBLOOM_TAKE_OVER: {set_key!r} is not a set")
    size, copied = client.scard(set_key), client.get(marker_key)
    if size == 0:
        if copied is None:
            logger.warning("IRONBLOOM_TAKE_OVER: no set at %r (SCHEDULER_DUPEFILTER_KEY)", set_key)
        return
    if copied is not None and int(copied) == size:
        return
    logger.info("Copying %d fingerprints from the set %r", size, set_key)
    members = client.sscan_iter(set_key, count=BATCH)
    while batch := list(islice(members, BATCH)):
        seen.add_many(batch)
    client.set(marker_key, size)
