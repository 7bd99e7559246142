"""redis-py's Bloom commands under RESP2 and RESP3, and a copy made chunk by chunk."""

import os
from typing import Any

import redis

URL = os.environ.get("REDIS_URL", "redis://127.0.0.1:6379")
SEEN, COPY = "example:python", "example:python:copy"

for protocol in (2, 3):
    client: Any = redis.Redis.from_url(URL, protocol=protocol)
    bf = client.bf()
    client.delete(SEEN, COPY)

    bf.reserve(SEEN, 0.0001, 1000)
    assert bf.add(SEEN, "/a")
    assert not bf.add(SEEN, "/a")
    assert bf.madd(SEEN, "/a", "/b") == [False, True]
    assert bf.insert(SEEN, ["/b", "/c"], noCreate=True) == [False, True]
    assert bf.exists(SEEN, "/c")
    assert bf.mexists(SEEN, "/a", "/z") == [True, False]
    assert bf.card(SEEN) == 3

    # Five times the capacity, so that the copy has several layers to carry.
    pages = [f"/page/{number}" for number in range(5000)]
    added = sum(bf.madd(SEEN, *pages))
    info = bf.info(SEEN)  # An object under RESP2, and a dict under RESP3.
    assert (info.insertedNum if protocol == 2 else info[b"Number of items inserted"]) == 3 + added

    cursor, chunk = bf.scandump(SEEN, 0)
    while cursor:
        bf.loadchunk(COPY, cursor, chunk)
        cursor, chunk = bf.scandump(SEEN, cursor)
    assert all(bf.mexists(COPY, *pages))
    assert not bf.exists(COPY, "/z")
    assert bf.card(COPY) == bf.card(SEEN)

    print(f"RESP{protocol}: copied a filter of {bf.card(COPY)} items")
    client.delete(SEEN, COPY)
