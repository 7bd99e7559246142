"""Bytes and accuracy, beside RedisBloom and a SET."""

import hashlib
import math
import statistics
from typing import Any

import numpy as np
from tqdm import tqdm

from rig import OURS, contenders, fill, running, send, table
from support.filters import measured_rate, used_memory
from support.server import Server
from wire import BATCH, multi, urls

ABSENT = 2 * 10**10


def usage(server: Server, key: str = "k") -> int:
    return int(server("MEMORY", "USAGE", key, "SAMPLES", 0))


def add(server: Server, key: str, first: int, count: int) -> list[Any]:
    return list(server("BF.MADD", key, *map(bytes, urls(first, count))))


def rate_of(server: Server, key: str, probes: int) -> float:
    return float(sum(server("BF.MEXISTS", key, *range(probes))) / probes)


def reserved() -> str:
    rows = []
    with contenders() as servers:
        for rate in [0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6, 1e-9]:
            row: list[object] = [rate]
            for server, options in [
                *((s, []) for s in servers.values()),
                (servers[OURS], ["NONSCALING"]),
            ]:
                server("FLUSHALL")
                server("BF.RESERVE", "k", rate, 10**7, *options)
                size = (
                    usage(server) if server is servers[OURS] else server("BF.INFO", "k", "SIZE")[0]
                )
                row.append(f"{8 * size / 1e7:.2f}")
            rows.append([*row, f"{-math.log(rate) / math.log(2) ** 2:.2f}"])
        return table(
            "Bits an item at 10 million", ["Rate", *servers, "NONSCALING", "Textbook"], rows
        )


def small_rate(server: Server) -> str:
    for key in range(100):
        add(server, f"k{key}", key * 1000, 1000)
    return f"{statistics.mean(rate_of(server, f'k{key}', 10_000) for key in range(100)):.1e}"


def grown(server: Server) -> str:
    sizes, rates, added = [], [], 0
    for step in range(41):
        items = round(10 ** (5 + step / 20) / BATCH) * BATCH
        send(server, multi("BF.MADD", "k", urls(added, items - added)))
        sizes.append(server("BF.INFO", "k", "SIZE")[0] / (added := items))
        if step % 10 == 0:
            rates.append(rate_of(server, "k", 300_000))
    return f"{statistics.geometric_mean(sizes):.2f} bytes, at most {max(rates):.2%}"


def users(server: Server) -> str:
    counts = np.minimum(5 * (1 + np.random.default_rng(1).pareto(1.05, 50_000)), 2000).astype(int)
    before = used_memory(server)
    for user, count in enumerate(counts):
        server("BF.MADD", f"seen:{user}", *range(count))
    each = (used_memory(server) - before) / len(counts)
    return f"{each:.0f} bytes (median {np.median(counts):.0f}, mean {counts.mean():.0f} items)"


def expansion_one(server: Server) -> str:
    server("BF.RESERVE", "k", 0.01, 100, "EXPANSION", 1)
    taken = 0
    while taken < 10**6:
        *answers, last = add(server, "k", taken, BATCH)
        taken += len(answers) + isinstance(last, int)
        if not isinstance(last, int):
            break
    layers = server("BF.INFO", "k", "FILTERS")[0]
    return f"{taken:,} items, {layers} layers, {rate_of(server, 'k', 50_000):.2%}"


def unsized() -> str:
    rows = []
    for label, workload in tqdm(
        [
            ("False positives at 1,000 items", small_rate),
            ("An item, and the rate, from 1e5 to 1e7 items", grown),
            ("A user, of 50,000", users),
            ("EXPANSION 1, offered a million items", expansion_one),
        ],
        desc="unsized",
    ):
        with contenders() as servers:
            rows.append([label, *map(workload, servers.values())])
    return table("Filters that nobody sized", ["Workload", *servers], rows)


def sizing() -> str:
    rates, rows = [0.01, 1e-3, 1e-4, 1e-6, 1e-9], []
    with running() as server:
        for items in tqdm([10, 1000, 100_000, 2_000_000], desc="sizing"):
            server("FLUSHALL")
            for rate in rates:
                server("BF.RESERVE", rate, rate, items)
            for key in [*map(str, rates), "auto"]:
                fill(server, key, items)
            for first in range(0, items, 100_000):
                members = list(map(bytes, urls(first, min(items, 100_000))))
                server("SADD", "urls", *members)
                server("SADD", "digests", *(hashlib.sha1(url).digest() for url in members))
                server("SADD", "hex", *(hashlib.sha1(url).hexdigest() for url in members))
            keys = [*map(str, rates), "auto", "urls", "digests", "hex"]
            rows.append([f"{items:,}", *(f"{usage(server, key) / items:.1f}" for key in keys)])
        measured = [f"{measured_rate(server, key, 10**7):.1e}" for key in keys[:6]]
        rows.append(["Measured rate", *measured, "", "", ""])
        large = []
        server("CONFIG", "SET", "bf.max-filter-bytes", "1024gb")
        for items in [10**8, 10**9]:
            sizes = []
            for rate in rates:
                server("FLUSHALL")
                server("BF.RESERVE", "k", rate, items)
                sizes.append(f"{usage(server) / 1e9:.3f}")
            large.append([f"{items:,}", *sizes])
    head = [
        "Items",
        *map(str, rates),
        "Auto-grown",
        "SET of URLs",
        "SET of SHA-1",
        "SET of hex SHA-1",
    ]
    return table("Bytes an item", head, rows) + "\n" + table("GB", head[:6], large)
