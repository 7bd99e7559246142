"""A Cluster of real processes on loopback."""

from __future__ import annotations

from pathlib import Path

from .server import Binary, Server, free_port, wait_until

SLOTS = 16384


def node_id(node: Server) -> str:
    return str(node("CLUSTER", "MYID").decode())


def free_cluster_port() -> int:
    """A port that leaves room for the cluster bus, 10,000 above it and outside ephemeral ports."""
    while (port := free_port()) < 51_000 or port > 55_000:
        pass
    return port


class Cluster:
    """Three primaries that share the slots evenly, each with a replica if asked."""

    def __init__(self, binary: Binary, directory: Path, *, replicas: bool = False) -> None:
        self.nodes: list[Server] = []
        try:
            for index in range(6 if replicas else 3):
                flags = ["--cluster-enabled", "yes", "--cluster-node-timeout", 2000]
                port = free_cluster_port()
                self.nodes.append(Server(binary, directory / f"node{index}", *flags, port=port))
            self.primaries, self.replicas = self.nodes[:3], self.nodes[3:]
            self._join()
        except BaseException:
            self.stop()
            raise

    def _join(self) -> None:
        for index, node in enumerate(self.primaries):
            node("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            node("CLUSTER", "ADDSLOTS", *range(SLOTS * index // 3, SLOTS * (index + 1) // 3))
        for node in self.nodes[1:]:
            node("CLUSTER", "MEET", "127.0.0.1", self.nodes[0].port)
        ids = [node_id(node).encode() for node in self.nodes]
        wait_until(lambda: all(i in node("CLUSTER", "NODES") for node in self.nodes for i in ids))
        for replica, primary in zip(self.replicas, self.primaries, strict=False):
            replica("CLUSTER", "REPLICATE", node_id(primary))
        wait_until(lambda: all(b"state:ok" in node("CLUSTER", "INFO") for node in self.nodes))
        wait_until(
            lambda: all(r.info("replication")["master_link_status"] == "up" for r in self.replicas)
        )

    def owner(self, key: str | bytes) -> Server:
        """The primary that serves `key` now, in the view of the first running node."""
        witness = next(node for node in self.nodes if node.process.poll() is None)
        slot = witness("CLUSTER", "KEYSLOT", key)
        port = next(r[2][1] for r in witness("CLUSTER", "SLOTS") if r[0] <= slot <= r[1])
        return next(node for node in self.nodes if node.port == port)

    def move_slot(self, slot: int, source: Server, target: Server) -> None:
        """Moves a slot key by key, as `redis-cli --cluster reshard` does."""
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", node_id(source))
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", node_id(target))
        while keys := source("CLUSTER", "GETKEYSINSLOT", slot, 100):
            source("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "KEYS", *keys)
        others = [node for node in self.primaries if node not in (source, target)]
        for node in [target, source, *others]:
            node("CLUSTER", "SETSLOT", slot, "NODE", node_id(target))

    def stop(self) -> None:
        for node in self.nodes:
            node.kill()
