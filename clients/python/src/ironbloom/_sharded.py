"""One logical Bloom filter over several keys."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from redis import Redis, RedisCluster, RedisError, ResponseError

from ._errors import AddError, MismatchError, ModuleMissingError
from ._layout import Layout, to_bytes

# Bounds the time for which one command holds the server.
ITEMS_PER_COMMAND = 1000


class Batch(NamedTuple):
    """The items of one command, and where their answers go in the caller's list."""

    key: bytes
    items: list[bytes]
    positions: list[int]


class ShardedFilter:
    """A Bloom filter spread over `shards` keys, on one server or a Cluster.

    Opening creates the shards that are missing. `capacity` is the planned total, beyond which the
    shards grow. With a `window`, items expire that many seconds after their last add, or after
    their first if `refresh` is false. A `str` item is the same item as its UTF-8 bytes.
    """

    def __init__(
        self,
        client: Redis | RedisCluster,
        key: bytes | str,
        *,
        shards: int,
        capacity: int,
        error_rate: float = 1e-6,
        window: int | None = None,
        refresh: bool = True,
    ) -> None:
        self._client: Any = client
        self._layout = Layout(to_bytes(key), shards, capacity, error_rate, window, refresh)
        if isinstance(client, RedisCluster):
            self._layout.require_movable()
        self._require_module()
        self._open()

    def add(self, item: bytes | str) -> bool:
        """Adds an item, in one atomic command. True if it is new."""
        return self.add_many([item])[0]

    def add_many(self, items: Iterable[bytes | str]) -> list[bool]:
        """Adds items in one pipeline. True for each that is new, in the order given."""
        batches = self._batches(items)
        answers: list[Any] = [None] * sum(len(batch.items) for batch in batches)
        errors = []
        for batch, reply in zip(batches, self._insert(batches), strict=True):
            # An error stands for the whole command, or ends its array early.
            values = reply if isinstance(reply, list) else [reply]
            for position, value in zip(batch.positions, values, strict=False):
                if isinstance(value, Exception):
                    errors.append(value)
                else:
                    answers[position] = bool(value)
        if errors:
            message = f"could not add {answers.count(None)} of {len(answers)} items"
            raise AddError(f"{message} to {self._layout.key!r}: {errors[0]}", answers) from errors[
                0
            ]
        return answers

    def exists(self, item: bytes | str) -> bool:
        """True if the item was probably added, and False if it certainly is not there."""
        return self.exists_many([item])[0]

    def exists_many(self, items: Iterable[bytes | str]) -> list[bool]:
        """Checks items in one pipeline, and answers in the order given."""
        batches = self._batches(items)
        answers = [False] * sum(len(batch.items) for batch in batches)
        replies = self._run(("BF.MEXISTS", batch.key, *batch.items) for batch in batches)
        for batch, reply in zip(batches, replies, strict=True):
            for position, value in zip(batch.positions, reply, strict=True):
                answers[position] = bool(value)
        return answers

    def clear(self) -> None:
        """Deletes the filter's keys. The next add, from any client, creates it afresh."""
        # The count goes first, so that a client which finds a shard missing stores it again.
        self._client.unlink(self._layout.count_key)
        self._run(("UNLINK", key) for key in self._layout.shard_keys())

    def _batches(self, items: Iterable[bytes | str]) -> list[Batch]:
        if isinstance(items, bytes | str):
            raise TypeError("expected a collection of items, not a single item")
        by_key: dict[bytes, list[Batch]] = defaultdict(list)
        for position, item in enumerate(map(to_bytes, items)):
            key = self._layout.key_of(item)
            batches = by_key[key]
            if not batches or len(batches[-1].items) == ITEMS_PER_COMMAND:
                batches.append(Batch(key, [], []))
            batches[-1].items.append(item)
            batches[-1].positions.append(position)
        return [batch for batches in by_key.values() for batch in batches]

    def _insert(self, batches: list[Batch]) -> list[Any]:
        """The reply to each batch, errors included."""

        def send(chosen: list[Batch], *options: object) -> list[Any]:
            commands = (("BF.INSERT", b.key, *options, "ITEMS", *b.items) for b in chosen)
            return self._run(commands, raise_on_error=False)

        # NOCREATE shows when someone has cleared the filter, and perhaps made it anew with
        # another shard count.
        replies = send(batches, "NOCREATE")
        missing = [index for index, reply in enumerate(replies) if _is_error(reply, "not found")]
        if missing:
            layout = self._layout
            options = ["CAPACITY", layout.shard_capacity, "ERROR", layout.error_rate]
            try:
                self._claim_count()
                again = send([batches[i] for i in missing], *options, *layout.window_options())
            except ResponseError as error:
                again = [error] * len(missing)
            for index, reply in zip(missing, again, strict=True):
                replies[index] = reply
        return replies

    def _require_module(self) -> None:
        # Without arguments the command cannot run, and the error tells whether it exists.
        for client in _primaries(self._client):
            try:
                client.execute_command("BF.STATS")
            except ResponseError as error:
                if _is_error(error, "unknown command"):
                    address = client.get_connection_kwargs()
                    where = address.get("path") or f"{address.get('host')}:{address.get('port')}"
                    raise ModuleMissingError(
                        f"the server at {where} has not loaded the Ironbloom module: "
                        "start it with --loadmodule /path/to/libironbloom.so"
                    ) from None

    def _claim_count(self) -> bool:
        """Stores the shard count, or checks it against the stored one. True if it stored it."""
        layout = self._layout
        # Reading first lets a client open a filter on a server that refuses writes.
        while (stored := self._client.get(layout.count_key)) is None:
            if self._client.set(layout.count_key, layout.shards, nx=True):
                return True
        if to_bytes(stored) != b"%d" % layout.shards:
            raise MismatchError(
                f"{layout.key!r} has {to_bytes(stored).decode(errors='replace')} shards, not "
                f"{layout.shards}. Another count would forget its items: keep the count, "
                "or use a new key"
            )
        return False

    def _open(self) -> None:
        layout = self._layout
        keys = layout.shard_keys()
        is_new = self._claim_count()
        replies = self._run((("BF.STATS", key) for key in keys), raise_on_error=False)
        missing = []
        for key, reply in zip(keys, replies, strict=True):
            if _is_error(reply, "not found"):
                missing.append(key)
            elif isinstance(reply, Exception):
                raise reply
            else:
                self._require_same_window(reply)

        options = [layout.error_rate, layout.shard_capacity, *layout.window_options()]
        replies = self._run(
            (("BF.RESERVE", key, *options) for key in missing), raise_on_error=False
        )
        for reply in replies:
            if isinstance(reply, Exception) and not _is_error(reply, "item exists"):
                # What is left of a refused layout would be in the way of a corrected one.
                if is_new and missing == keys:
                    self.clear()
                raise RedisError(
                    f"could not create {layout.key!r} with capacity {layout.capacity:,} "
                    f"at error rate {layout.error_rate:g}: {reply}"
                ) from reply

    def _require_same_window(self, stats: Any) -> None:
        pairs = stats.items() if isinstance(stats, dict) else zip(*[iter(stats)] * 2, strict=True)
        window = {to_bytes(name): value for name, value in pairs}[b"window"] or None
        if window != self._layout.window:
            raise MismatchError(
                f"{self._layout.key!r} has window {window}, not {self._layout.window}. "
                "A window is fixed at creation: keep it, or use a new key"
            )

    def _run(
        self, commands: Iterable[Sequence[object]], *, raise_on_error: bool = True
    ) -> list[Any]:
        with self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute(raise_on_error=raise_on_error))


def _primaries(client: Any) -> list[Any]:
    is_cluster = isinstance(client, RedisCluster)
    return (
        list(map(client.get_redis_connection, client.get_primaries())) if is_cluster else [client]
    )


def _is_error(reply: object, text: str) -> bool:
    return isinstance(reply, ResponseError) and text in str(reply)
