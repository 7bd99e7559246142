"""Items, and commands encoded ahead of time, so that the client costs little while one is timed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BATCH = 1000
PREFIX = b"https://www.example.com/articles/2026/page-"
FOUR_DIGITS = np.array([b"%04d" % number for number in range(10**4)])

Rows = NDArray[np.uint8]


def urls(first: int, count: int) -> Rows:
    """A run of 55-byte URLs, one a row."""
    numbers = np.arange(first, first + count)
    groups = np.stack([FOUR_DIGITS[numbers // unit % 10**4] for unit in (10**8, 10**4, 1)], axis=1)
    return framed(PREFIX, groups.view(np.uint8), b"")


def ids(first: int, count: int) -> bytes:
    """A run of 8-byte ids, which fill a filter as URLs would, and faster."""
    return np.arange(first, first + count, dtype=np.uint64).tobytes()


def framed(before: bytes, rows: Rows, after: bytes) -> Rows:
    def column(text: bytes) -> Rows:
        return np.broadcast_to(np.frombuffer(text, np.uint8), (len(rows), len(text)))

    return np.hstack([column(before), rows, column(after)])


def strings(*words: bytes) -> bytes:
    return b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


@dataclass(frozen=True)
class Load:
    """Requests of `BATCH` items each, sent one at a time."""

    command: str
    requests: list[bytes]
    reply_bytes: int

    def __add__(self, other: "Load") -> "Load":
        return Load(self.command, self.requests + other.requests, self.reply_bytes)


def batches(rows: Rows) -> list[Rows]:
    return np.split(rows, len(rows) // BATCH)


def multi(command: str, key: str, rows: Rows) -> Load:
    """One argument an item."""
    head = b"*%d\r\n" % (BATCH + 2) + strings(command.encode(), key.encode())
    items = framed(b"$%d\r\n" % rows.shape[1], rows, b"\r\n")
    reply = f":{BATCH}\r\n" if command == "SADD" else f"*{BATCH}\r\n" + ":1\r\n" * BATCH
    return Load(command, [head + batch.tobytes() for batch in batches(items)], len(reply))


def single(command: str, key: str, rows: Rows) -> Load:
    """One command an item, pipelined."""
    head = b"*3\r\n" + strings(command.encode(), key.encode()) + b"$%d\r\n" % rows.shape[1]
    commands = framed(head, rows, b"\r\n")
    return Load(command, [batch.tobytes() for batch in batches(commands)], 4 * BATCH)


def bulk(command: str, key: str, rows: Rows) -> Load:
    """One line an item."""
    head = b"*4\r\n" + strings(command.encode(), key.encode(), b"LINES")
    requests = [head + strings(batch.tobytes()) for batch in batches(framed(b"", rows, b"\n"))]
    return Load(command, requests, len(strings(bytes(BATCH))))


def fixed(command: str, key: str, rows: Rows) -> Load:
    """Items of one width, end to end."""
    head = b"*5\r\n" + strings(command.encode(), key.encode(), b"FIXED", b"%d" % rows.shape[1])
    requests = [head + strings(batch.tobytes()) for batch in batches(rows)]
    return Load(command, requests, len(strings(bytes(BATCH))))
