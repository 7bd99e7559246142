"""The servers under test, and how one load on one of them is timed."""

import contextlib
import os
import re
import socket
import statistics
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from support.server import MODULE, Server, newest_redis
from wire import BATCH, Load, ids

PEER = os.environ.get("REDISBLOOM_SO")
OURS, THEIRS = "Ironbloom", "RedisBloom"


@contextlib.contextmanager
def running(module: Path = MODULE, *module_args: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as directory:
        server = Server(newest_redis(), Path(directory), module=module, module_args=module_args)
        try:
            yield server
        finally:
            server.kill()


@contextlib.contextmanager
def contenders() -> Iterator[dict[str, Server]]:
    """A fresh server for Ironbloom and, if its module was given, one for RedisBloom."""
    modules = {OURS: MODULE} | ({THEIRS: Path(PEER)} if PEER else {})
    with contextlib.ExitStack() as stack:
        yield {name: stack.enter_context(running(module)) for name, module in modules.items()}


@dataclass(frozen=True)
class Cost:
    """Nanoseconds an item."""

    inside: float
    process: float

    def __str__(self) -> str:
        return f"{self.inside:.0f} / {self.process:.0f}"


def median(costs: Sequence[Cost]) -> Cost:
    inside, process = [cost.inside for cost in costs], [cost.process for cost in costs]
    return Cost(statistics.median(inside), statistics.median(process))


def processor_seconds(server: Server) -> float:
    info = server.info("cpu")
    return float(info["used_cpu_sys"]) + float(info["used_cpu_user"])


def send(server: Server, load: Load) -> None:
    with (
        socket.create_connection(("127.0.0.1", server.port), 60) as link,
        link.makefile("rb") as replies,
    ):
        for request in load.requests:
            link.sendall(request)
            reply = replies.read(load.reply_bytes)
            if b"-" in reply or b"!" in reply:
                raise RuntimeError(f"{load.command} failed: {reply!r}")


def time_load(server: Server, load: Load) -> Cost:
    server("CONFIG", "RESETSTAT")
    before = processor_seconds(server)
    send(server, load)
    seconds = processor_seconds(server) - before
    counted = server.info("commandstats")
    line = next(text for name, text in counted.items() if name.upper() == f"CMDSTAT_{load.command}")
    items = BATCH * len(load.requests)
    return Cost(1e3 * int(re.findall(r"usec=(\d+)", line)[0]) / items, 1e9 * seconds / items)


def fill(server: Server, key: str, count: int, first: int = 0) -> None:
    """Adds ids to a filter on an Ironbloom server."""
    for start in range(first, first + count, 2_000_000):
        server("BF.BULKADD", key, "FIXED", 8, ids(start, min(2_000_000, first + count - start)))


def transfer(source: Server, key: str, target: Server, new_key: str) -> None:
    cursor = 0
    while (chunk := source("BF.SCANDUMP", key, cursor))[0]:
        target("BF.LOADCHUNK", new_key, *chunk)
        cursor = chunk[0]


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return f"\n## {title}\n\n" + "\n".join("| " + " | ".join(map(str, row)) + " |" for row in lines)
