"""What large filters cost when they are saved, loaded and freed, and what huge pages change."""

import re
import time
from pathlib import Path

from tqdm import tqdm

from rig import fill, median, running, table, time_load
from support.server import MODULE, Server, wait_until
from wire import multi, urls

ITEMS = 10**8


def huge_pages() -> str:
    """Adds to a filter for 100 million items before, during and after a BGSAVE."""
    rows = []
    for setting in tqdm(["yes", "no"], desc="huge pages"):
        with running(MODULE, "HUGE_PAGES", setting) as server:
            server("BF.RESERVE", "k", 0.01, ITEMS)
            fill(server, "k", ITEMS // 2)
            loads = [
                multi("BF.MADD", "k", urls(first, 200_000))
                for first in range(0, 2_200_000, 200_000)
            ]
            before = median([time_load(server, load) for load in loads[:5]])
            server("CONFIG", "SET", "rdb-key-save-delay", 3_000_000, "slowlog-log-slower-than", 100)
            server("CONFIG", "SET", "slowlog-max-len", 1000)
            server("BGSAVE")
            server("SLOWLOG", "RESET")
            during = time_load(server, loads[5])
            slowest = max(entry[2] for entry in server("SLOWLOG", "GET", -1)) / 1000
            wait_until(lambda: server.info("persistence")["rdb_bgsave_in_progress"] == "0")
            after = median([time_load(server, load) for load in loads[6:]])
            fork = int(server.info("stats")["latest_fork_usec"]) / 1000
            copied = int(server.info("persistence")["rdb_last_cow_size"]) // 10**6
            rows.append([setting, before, during, after, slowest, fork, copied])
    head = ["Huge pages", "Before", "During", "After", "Slowest batch, ms", "Fork, ms", "MB copied"]
    return table("BF.MADD around a BGSAVE, in ns an item", head, rows)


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
