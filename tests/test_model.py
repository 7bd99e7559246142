"""Random sequences of all the commands, held against exact sets, through restarts and a replica."""

import random

import pytest
import redis

from support.filters import catch_up, digest, has_all, load_chunks, rewrite_aof, scandump
from support.server import wait_until

KEYS = "abcdef"
# At these rates a false positive is all but impossible, so answers must be exact.
OPTIONS = [
    "ERROR 1e-12",
    "ERROR 1e-12 CAPACITY 3 EXPANSION 1",
    "ERROR 1e-12 CAPACITY 200",
    "ERROR 1e-15 CAPACITY 70000",
    "ERROR 1e-12 CAPACITY 150 NONSCALING",
    "ERROR 1e-12 CAPACITY 40 SEED salt EX 9999",
    "ERROR 1e-12 CAPACITY 100 WINDOW 99999",
    "ERROR 1e-12 CAPACITY 100 WINDOW 99999 NOREFRESH",
    "ERROR 1e-12 CAPACITY 1000000 LAYOUT redisbloom",
]


class Model:
    def __init__(self, server, seed):
        self.server, self.draw, self.sets = server, random.Random(seed), {}

    def items(self):
        return [b"%05d" % self.draw.randrange(5000) for _ in range(self.draw.choice([1, 5, 300]))]

    def add(self, key):
        items = self.items()
        command = self.draw.choice(["ADD", "MADD", "INSERT", "LINES", "FIXED"])
        if command == "ADD":
            try:
                answers = [self.server("BF.ADD", key, items[0])]
            except redis.ResponseError as error:
                answers = [error]
        elif command == "MADD":
            answers = self.server("BF.MADD", key, *items)
        elif command == "INSERT":
            options = self.draw.choice(OPTIONS).split()
            answers = self.server("BF.INSERT", key, *options, "ITEMS", *items)
        else:
            packing = (
                ["LINES", b"\n".join(items)]
                if command == "LINES"
                else ["FIXED", 5, b"".join(items)]
            )
            answers = list(map(int, self.server("BF.BULKADD", key, *packing).rstrip(b"!").decode()))
        known = self.sets.setdefault(key, set())
        for item, answer in zip(items, answers, strict=False):
            if isinstance(answer, Exception):
                assert "full" in str(answer) and item not in known
            else:
                assert answer == (item not in known)
                known.add(item)

    def look_up(self, key):
        items = self.items()
        expected = [int(item in self.sets.get(key, ())) for item in items]
        assert (
            self.server("BF.CHECK" if key in self.sets else "BF.MEXISTS", key, *items) == expected
        )
        assert self.server("BF.EXISTS", key, items[0]) == expected[0]
        packed = self.server("BF.BULKEXISTS", key, "FIXED", 5, b"".join(items))
        assert list(map(int, packed.decode())) == expected
        assert (self.server("BF.CARD", key) > 0) == bool(self.sets.get(key))

    def reserve(self, key):
        self.server("DEL", key)
        self.server("BF.RESERVE", key, 1e-12, self.draw.choice([1, 50, 3000]))
        self.sets[key] = set()

    def merge(self, key):
        sources = self.draw.sample(KEYS, 2)
        try:
            self.server("BF.MERGE", key, *sources)
        except redis.ResponseError as error:
            assert "cannot merge" in str(error)
        else:
            self.sets[key] = set().union(*(self.sets.get(k, ()) for k in [key, *sources]))

    def clear(self, key):
        if key in self.sets:
            self.server("BF.CLEAR", key)
            self.sets[key] = set()

    def delete(self, key):
        self.server(self.draw.choice(["DEL", "UNLINK"]), key)
        self.sets.pop(key, None)

    def copy(self, key):
        source = self.draw.choice(KEYS)
        if source == key or source not in self.sets:
            return
        self.server("DEL", key)
        self.draw.choice(
            [
                lambda: self.server("COPY", source, key),
                lambda: self.server("RESTORE", key, 0, self.server("DUMP", source)),
                lambda: load_chunks(self.server, key, scandump(self.server, source)),
            ]
        )()
        self.sets[key] = set(self.sets[source])
        for command in ["BF.INFO", "BF.STATS", "BF.DEBUG"]:
            assert self.server(command, key) == self.server(command, source)

    def run(self, steps):
        actions = [
            self.add,
            self.look_up,
            self.reserve,
            self.merge,
            self.clear,
            self.delete,
            self.copy,
        ]
        for action in self.draw.choices(actions, [20, 8, 1, 3, 1, 3, 2], k=steps):
            action(self.draw.choice(KEYS))


@pytest.mark.parametrize(("seed", "preamble"), [(1, "yes"), (2, "no")])
def test_against_exact_sets(start, start_replica, seed, preamble):
    flags = ["--appendonly", "yes", "--aof-use-rdb-preamble", preamble]
    primary = start(*flags, module_args=["ERROR_RATE", 1e-12])
    replica = start_replica(primary)
    model = Model(primary, seed)
    for round_ in range(3):
        model.run(200)
        if round_ == 1:
            rewrite_aof(primary)
        model.run(200)
        catch_up(primary, replica)
        state = digest(primary)
        assert digest(replica) == state
        assert all(has_all(replica, key, list(items)) for key, items in model.sets.items())
        primary.restart()
        assert digest(primary) == state
        wait_until(lambda: "state=online" in primary.info("replication").get("slave0", ""))
        wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
