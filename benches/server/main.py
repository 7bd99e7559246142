"""Runs the same workloads on Ironbloom and, given REDISBLOOM_SO, on RedisBloom."""

import argparse
from pathlib import Path

import accuracy
import chart
import memory
import snapshot
import speed
from rig import PEER
from support.server import newest_redis

SECTIONS = {
    "window": speed.window,
    "slowest": speed.slowest,
    "accuracy": accuracy.small_filters,
    "reserved": memory.reserved,
    "unsized": memory.unsized,
    "sizing": memory.sizing,
    "huge-pages": snapshot.huge_pages,
    "large": snapshot.large_filter,
}


def main() -> None:
    everything = [*speed.WORKLOADS, *SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(everything)}; all by default")
    parser.add_argument("--chart", type=Path, help="draw the speeds in this PNG file")
    options = parser.parse_args()
    parts = options.parts or everything
    if unknown := set(parts) - set(everything):
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(everything)}")
    print(f"On {newest_redis()}" + ("" if PEER else ", without RedisBloom: set REDISBLOOM_SO"))
    if workloads := [part for part in parts if part in speed.WORKLOADS]:
        text, results = speed.report(workloads)
        print(text, flush=True)
        if options.chart:
            chart.draw(results, options.chart)
    for part in parts:
        if part in SECTIONS:
            print(SECTIONS[part](), flush=True)


if __name__ == "__main__":
    main()
