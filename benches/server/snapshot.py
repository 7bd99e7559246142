"""What large filters cost when they are saved, loaded and freed, and what huge pages change."""

import re
import time
from collections import defaultdict
from functools import partial
from itertools import count, islice
from pathlib import Path

from tqdm import tqdm

from rig import Cost, fill, median, running, table, time_load
from support.server import MODULE, Server, wait_until
from wire import Load, multi, urls

ITEMS = 10**8


def slowest_batch(server: Server, load: Load) -> tuple[Cost, float]:
    """The load's cost, and the milliseconds of its slowest command."""
    server("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 1000)
    server("SLOWLOG", "RESET")
    cost = time_load(server, load)
    return cost, round(max(entry[2] for entry in server("SLOWLOG", "GET", -1)) / 1000, 1)


def huge_pages() -> str:
    """Adds to a filter for 100 million items: when it is new, at work, and during a BGSAVE."""
    loads = (multi("BF.MADD", "k", urls(first, 200_000)) for first in count(0, 200_000))
    rows: dict[str, list[object]] = defaultdict(list)
    with running(MODULE, "HUGE_PAGES", "yes") as on, running(MODULE, "HUGE_PAGES", "no") as off:

        def in_turns(label: str) -> None:
            rounds = [[time_load(s, load) for s in (on, off)] for load in islice(loads, 15)]
            rows[label] = [median(costs) for costs in zip(*rounds, strict=True)]

        for server in (on, off):
            server("BF.RESERVE", "k", 0.01, ITEMS)
            rows["Slowest batch on a new filter, ms"].append(slowest_batch(server, next(loads))[1])
            fill(server, "k", ITEMS // 2)
        in_turns("ns an item")
        for server in (on, off):
            server("CONFIG", "SET", "rdb-key-save-delay", 3_000_000)
            server("BGSAVE")
            rows["Fork, ms"].append(int(server.info("stats")["latest_fork_usec"]) / 1000)
            cost, slowest = slowest_batch(server, next(loads))
            rows["ns an item, the first 200,000 during BGSAVE"].append(cost)
            rows["Slowest batch during BGSAVE, ms"].append(slowest)
            wait_until(partial(has_saved, server))
            rows["MB copied"].append(int(server.info("persistence")["rdb_last_cow_size"]) // 10**6)
        in_turns("ns an item, after BGSAVE")
    head = ["BF.MADD", "Huge pages", "None"]
    return table("Huge pages", head, ([label, *row] for label, row in rows.items()))


def has_saved(server: Server) -> bool:
    return server.info("persistence")["rdb_bgsave_in_progress"] == "0"


def peak_resident(server: Server) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", status)[0])


def large_filter() -> str:
    """Peak resident memory over the size of a full 500 MB filter, and how long UNLINK takes."""
    rows = []
    cases = [("native", "yes"), ("redisbloom", "yes"), ("redisbloom", "no")]
    for layout, compression in tqdm(cases, desc="500 MB"):
        with running() as server:
            server("CONFIG", "SET", "rdbcompression", compression)
            server("BF.RESERVE", "k", 1e-20, 42_000_000, "LAYOUT", layout)
            fill(server, "k", 42_000_000)
            size = server("BF.INFO", "k", "SIZE")[0]
            server("SAVE")
            saving = peak_resident(server) / size
            server.restart()
            loading = peak_resident(server) / size
            start = time.perf_counter()
            server("UNLINK", "k")
            unlink = 1000 * (time.perf_counter() - start)
            rows.append([layout, compression, f"{saving:.2f}×", f"{loading:.2f}×", f"{unlink:.1f}"])
    return table(
        "A full 500 MB filter", ["Layout", "rdbcompression", "Save", "Load", "UNLINK, ms"], rows
    )
