"""Nanoseconds an item, with the contenders taking turns."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count
from operator import add

import numpy as np
from tqdm import tqdm

from rig import (
    OURS,
    THEIRS,
    Cost,
    contenders,
    fill,
    median,
    running,
    send,
    table,
    time_load,
    transfer,
)
from support.server import Server
from wire import Load, Rows, bulk, fixed, multi, single, urls

ROUNDS = 9
POOL = 200_000
# A filter up to this size is built anew in each round. A larger one is topped up from nearly full.
REBUILT = 2_000_000
NEW, ABSENT = 10**10, 2 * 10**10
# Picks members from all through a filter's life.
SPREAD = np.arange(POOL) * 7919
KINDS = ("add", "hits", "misses")


@dataclass(frozen=True)
class Style:
    encode: Callable[[str, str, Rows], Load]
    add: str
    look_up: str


MULTI = Style(multi, "BF.MADD", "BF.MEXISTS")
SINGLE = Style(single, "BF.ADD", "BF.EXISTS")
BULK = Style(bulk, "BF.BULKADD", "BF.BULKEXISTS")
SET = Style(multi, "SADD", "SMISMEMBER")
SINGLE_SET = Style(single, "SADD", "SISMEMBER")


@dataclass(frozen=True)
class Entrant:
    """One way to do a workload, and the entrant that it is compared with."""

    label: str
    owner: str = OURS
    style: Style = MULTI
    key: str = "k"
    rival: str | None = THEIRS


BATCHES = (Entrant("batches"), Entrant(THEIRS, THEIRS, rival=None))
IN_BULK = Entrant("bulk LINES", style=BULK)
IN_FIXED = Entrant("bulk FIXED", style=replace(BULK, encode=fixed))
SINGLY = (
    Entrant("single", style=SINGLE, rival="RedisBloom single"),
    Entrant("RedisBloom single", THEIRS, SINGLE, rival=None),
)
ITS_LAYOUT = Entrant("LAYOUT redisbloom", key="layout")
# A lookup in a missing filter reads no item, so it costs only its reply.
FLOOR = Entrant("replies only", style=replace(MULTI, add="BF.MEXISTS"))
SETS = (
    Entrant("a SET, batches", style=SET, rival=None),
    Entrant("a SET, single", style=SINGLE_SET, rival=None),
)


@dataclass(frozen=True)
class Workload:
    label: str
    items: int
    # None for a filter that BF.MADD creates.
    rate: float | None = 0.01
    entrants: tuple[Entrant, ...] = BATCHES


WORKLOADS = {
    "10k": Workload("10 thousand", 10_000),
    "100k": Workload("100 thousand", 100_000),
    "1m": Workload("1 million", 10**6, entrants=(IN_BULK, *BATCHES, FLOOR, *SINGLY, *SETS)),
    "10m": Workload("10 million", 10**7),
    "100m": Workload(
        "100 million", 10**8, entrants=(IN_FIXED, IN_BULK, *BATCHES, ITS_LAYOUT, *SINGLY)
    ),
    "1b": Workload("1 billion", 10**9),
    "100m-tight": Workload("100 million at 0.01%", 10**8, 0.0001, (IN_BULK, *BATCHES)),
    "auto": Workload("Auto-grown to 2 million", 2 * 10**6, None, (IN_BULK, *BATCHES)),
}

# Each round's cost, by entrant and kind of work.
Samples = dict[tuple[str, str], list[Cost]]


def prefill(servers: dict[str, Server], workload: Workload) -> None:
    """Leaves room for the adds. RedisBloom gets the very bits that it would set, made faster."""
    turns = sum(entrant.owner == OURS and entrant.key == "k" for entrant in workload.entrants)
    ours, members = servers[OURS], ROUNDS * POOL * turns
    for key, layout in [("k", "native"), ("layout", "redisbloom")]:
        ours("BF.RESERVE", key, workload.rate, workload.items, "LAYOUT", layout)
        send(ours, bulk("BF.BULKADD", key, urls(0, members)))
        fill(ours, key, workload.items - 2 * members)
    if THEIRS in servers:
        transfer(ours, "layout", servers[THEIRS], "k")


def adds_from_empty(entrant: Entrant, workload: Workload) -> tuple[list[str], Load]:
    """Keys, and the adds that fill their filters: several, if one is too small to time."""
    keys = [f"{entrant.label} {copy}" for copy in range(max(1, POOL // workload.items))]
    rows = urls(0, workload.items)
    return keys, reduce(add, (entrant.style.encode(entrant.style.add, key, rows) for key in keys))


def prepare(server: Server, entrant: Entrant, workload: Workload, first: int) -> list[Load]:
    """One turn's load of each kind. Its items start at `first`, so that none is in the cache."""
    style, key = entrant.style, entrant.key
    if workload.items > REBUILT:
        adds, members = style.encode(style.add, key, urls(NEW + first, POOL)), urls(first, POOL)
    else:
        keys, adds = adds_from_empty(entrant, workload)
        key, members = keys[0], urls(0, workload.items)[SPREAD % workload.items]
        server("DEL", *keys)
        for name in keys if workload.rate and entrant not in (FLOOR, *SETS) else []:
            server("BF.RESERVE", name, workload.rate, workload.items)
    lookups = [members, urls(ABSENT + first, POOL)]
    return [adds, *(style.encode(style.look_up, key, rows) for rows in lookups)]


def measure(workload: Workload, progress: Callable[[], object]) -> Samples:
    """Rivals are timed one right after the other, so that they meet the machine in one state."""
    samples = defaultdict(list)
    with contenders() as servers:
        entrants = [entrant for entrant in workload.entrants if entrant.owner in servers]
        if workload.items > REBUILT:
            prefill(servers, workload)
        firsts = {(entrant.owner, entrant.key): count(0, POOL) for entrant in entrants}
        for round_ in range(ROUNDS):
            loads = {
                e: prepare(servers[e.owner], e, workload, next(firsts[e.owner, e.key]))
                for e in entrants[:: (-1) ** round_]
            }
            for index, kind in enumerate(KINDS):
                for entrant, load in loads.items():
                    cost = time_load(servers[entrant.owner], load[index])
                    samples[entrant.label, kind].append(cost)
            progress()
    return dict(samples)


def ratio(ours: list[Cost], theirs: list[Cost]) -> str:
    """The median of the rounds' own ratios."""
    rounds = zip(ours, theirs, strict=True)
    times = median([Cost(b.inside / a.inside, b.process / a.process) for a, b in rounds])
    return f"{times.inside:.2f}× / {times.process:.2f}×"


def report(names: Iterable[str]) -> tuple[str, dict[str, Samples]]:
    chosen = {name: WORKLOADS[name] for name in names}
    with tqdm(total=ROUNDS * len(chosen), desc="speed") as bar:
        results = {name: measure(workload, bar.update) for name, workload in chosen.items()}
    rows = []
    for name, samples in results.items():
        for entrant in (e for e in chosen[name].entrants if e.owner == OURS):
            for kind in KINDS:
                ours, theirs = (
                    samples[entrant.label, kind],
                    samples.get((entrant.rival or "", kind)),
                )
                rival = [median(theirs), ratio(ours, theirs)] if theirs else ["", ""]
                rows.append([chosen[name].label, entrant.label, kind, median(ours), *rival])
    head = ["Items", "Commands", "Work", OURS, THEIRS, "Ratio"]
    return table("Nanoseconds an item, inside the command / whole server", head, rows), results


def window() -> str:
    """A steady stream of a million items a window, timed once all five generations are live."""
    quarter, seconds, costs = 250_000, 2, defaultdict(list)
    with running() as server:
        server("BF.RESERVE", "k", 0.01, 4 * quarter, "WINDOW", 4 * seconds)
        for epoch in tqdm(range(4 + ROUNDS), desc="window"):
            loads = [
                multi("BF.MADD", "k", urls(epoch * quarter, quarter)),
                multi("BF.MEXISTS", "k", urls(max(0, epoch - 3) * quarter, 4 * quarter)[::5]),
                multi("BF.MEXISTS", "k", urls(ABSENT + epoch * POOL, POOL)),
            ]
            time.sleep(seconds - time.time() % seconds)
            for kind, load in zip(KINDS, loads, strict=True):
                costs[kind].append(time_load(server, load))
    rows = [[kind, median(costs[kind][4:])] for kind in KINDS]
    return table("A window of a million items", ["Work", "Inside / whole server"], rows)


def slowest() -> str:
    """The slowest batch while a filter that nobody sized grows to 10 million items."""
    with contenders() as servers:
        for server in servers.values():
            server("CONFIG", "SET", "slowlog-log-slower-than", 100, "slowlog-max-len", 20_000)
        for first in tqdm(range(0, 10**7, POOL), desc="growth"):
            load = multi("BF.MADD", "k", urls(first, POOL))
            for server in servers.values():
                send(server, load)
        rows = [
            [name, max(entry[2] for entry in server("SLOWLOG", "GET", -1)) / 1000]
            for name, server in servers.items()
        ]
    return table("The slowest BF.MADD while growing to 10 million", ["Module", "ms"], rows)
