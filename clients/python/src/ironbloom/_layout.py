"""The keys of a sharded filter, which of them holds an item, and how large they are."""

import math
import zlib
from dataclasses import dataclass

# MIGRATE sends a key as one string, which the target refuses above 512 MiB. A shard of this size
# stays below that after growing once, to a little over three times its size.
MAX_CLUSTER_SHARD_BYTES = 128 * 2**20


def to_bytes(value: bytes | str) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, bytes):
        raise TypeError(f"keys and items must be bytes or str, not {type(value).__name__}")
    return value


def require_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")


def require_rate(name: str, value: object) -> None:
    if not isinstance(value, float) or not 0 < value < 1:
        raise ValueError(f"{name} must be a number above 0 and below 1, not {value!r}")


@dataclass(frozen=True)
class Layout:
    """Other programs follow the key names and the routing rule, so neither may change."""

    key: bytes
    shards: int
    capacity: int
    error_rate: float
    window: int | None
    refresh: bool

    def __post_init__(self) -> None:
        require_count("shards", self.shards)
        require_count("capacity", self.capacity)
        require_rate("error_rate", self.error_rate)
        if self.window is not None:
            require_count("window", self.window)

    @property
    def count_key(self) -> bytes:
        return self.key + b":shards"

    def shard_key(self, shard: int) -> bytes:
        # With the count in the name, clients that disagree about it can never share a key.
        return b"%b:%d-of-%d" % (self.key, shard, self.shards)

    def shard_keys(self) -> list[bytes]:
        return [self.shard_key(shard) for shard in range(self.shards)]

    def key_of(self, item: bytes) -> bytes:
        return self.shard_key(zlib.crc32(item) % self.shards)

    @property
    def shard_capacity(self) -> int:
        """An even share and six standard deviations, so that no shard grows by bad luck."""
        share = self.capacity / self.shards
        return math.ceil(share + 6 * math.sqrt(share * (1 - 1 / self.shards)))

    def window_options(self) -> list[str | int]:
        if self.window is None:
            return []
        return ["WINDOW", self.window, *([] if self.refresh else ["NOREFRESH"])]

    def require_movable(self) -> None:
        """Refuses a layout that Cluster could not spread or reshard."""
        tag, closed, _ = self.key.partition(b"{")[2].partition(b"}")
        if tag and closed and self.shards > 1:
            raise ValueError(f"the hash tag in {self.key!r} would put every shard on one node")
        # A fit to the module's measured memory; a window takes up to twice as much.
        bits_per_item = (1.5 - 1.46 * math.log2(self.error_rate)) * (2 if self.window else 1)
        size = self.capacity * bits_per_item / 8
        needed = math.ceil(size / MAX_CLUSTER_SHARD_BYTES)
        if self.shards < needed:
            raise ValueError(
                f"shards of about {size / self.shards / 2**20:,.0f} MiB are too large to move "
                f"safely between Cluster nodes: use at least {needed} shards"
            )
