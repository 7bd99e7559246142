"""False positives where RedisBloom misses its rate. Its layout here has the very same bits."""

from tqdm import tqdm

from rig import fill, running, table
from support.filters import LAYOUTS
from support.server import Server
from wire import ids

FILTERS, PROBES = 200, 250_000
# The arguments of BF.RESERVE, and the items added.
CASES = [
    ("0.000001 10", 10),
    ("0.000001 100", 100),
    ("0.000001 1000", 1000),
    ("0.0001 100 NONSCALING", 100),
    ("0.01 1", 300),
    ("0.01 10 EXPANSION 1", 2000),
]


def times_asked(server: Server, reserve: list[str], items: int) -> str:
    rate, found = float(reserve[0]), 0
    probes = min(PROBES, round(100 / rate))
    for number in range(FILTERS):
        server("DEL", "k")
        server("BF.RESERVE", "k", *reserve)
        fill(server, "k", items, number * items)
        strangers = ids((1 << 60) + number * probes, probes)
        found += server("BF.BULKEXISTS", "k", "FIXED", 8, strangers).count(b"1")
    return f"{found / (FILTERS * probes * rate):,.2f}×"


def small_filters() -> str:
    with running() as server:
        rows = [
            [reserve, items]
            + [times_asked(server, [*reserve.split(), "LAYOUT", name], items) for name in LAYOUTS]
            for reserve, items in tqdm(CASES, desc="accuracy")
        ]
    return table("The measured rate over the asked one", ["BF.RESERVE", "Items", *LAYOUTS], rows)
