"""Starts and stops real servers on loopback, with the module loaded."""

from __future__ import annotations

import functools
import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

ROOT = Path(__file__).resolve().parents[2]
MODULE = Path(os.environ.get("IRONBLOOM_SO", ROOT / "target/release/libironbloom.so"))


@dataclass(frozen=True)
class Binary:
    """A server program."""

    path: str
    valkey: bool
    version: tuple[int, ...]

    def __str__(self) -> str:
        return ("valkey-" if self.valkey else "redis-") + ".".join(map(str, self.version))


@functools.cache
def binaries() -> list[Binary]:
    """The servers that IRONBLOOM_SERVERS lists, colon-separated, or else the one on PATH."""
    paths = (
        os.environ.get("IRONBLOOM_SERVERS")
        or shutil.which("redis-server")
        or shutil.which("valkey-server")
    )
    if not paths:
        raise RuntimeError("no redis-server or valkey-server on PATH, and no IRONBLOOM_SERVERS")
    found = []
    for path in paths.split(":"):
        banner = subprocess.check_output([path, "--version"], text=True)
        version = re.findall(r"v=([\d.]+)", banner)[0]
        found.append(Binary(path, "Valkey" in banner, tuple(map(int, version.split(".")))))
    return found


def newest_redis() -> Binary:
    """The server for work that needs only one."""
    return max(binaries(), key=lambda binary: (not binary.valkey, binary.version))


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.01)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class StartError(RuntimeError):
    """The server exited instead of starting. The message is its log."""


class Server:
    """One server process. Call it with a command to get the reply as the server sent it."""

    def __init__(
        self,
        binary: Binary,
        directory: Path,
        *flags: object,
        module: Path | None = MODULE,
        module_args: Sequence[object] = (),
        config: Path | None = None,
        wrapper: Sequence[str] = (),
        port: int | None = None,
    ) -> None:
        self.binary = binary
        self.directory = directory
        self.flags = flags
        self.module = module
        self.module_args = module_args
        self.config = config
        self.wrapper = wrapper
        self.port = port or free_port()
        directory.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self) -> None:
        command: list[object] = [*self.wrapper, self.binary.path]
        command += [self.config] if self.config else []
        command += ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.directory]
        command += ["--save", "", "--repl-diskless-sync-delay", 0]
        command += ["--enable-debug-command", "yes"] if self.binary.version >= (7,) else []
        command += self.flags
        command += ["--loadmodule", self.module, *self.module_args] if self.module else []
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        self.connection = self.connect()
        wait_until(self._ready)

    def _ready(self) -> bool:
        if self.process.poll() is not None:
            raise StartError(self.log())
        try:
            return bool(self("PING"))
        except redis.ConnectionError:
            return False

    def client(self, **options: Any) -> redis.Redis:
        """A redis-py client that never resends a command."""
        options = {"protocol": 2, "socket_timeout": 240, **options}
        return redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0), **options)

    def connect(self) -> redis.Redis:
        """A client that leaves replies as they are."""
        client = self.client()
        client.response_callbacks.clear()
        return client

    def __call__(self, *command: object) -> Any:
        return self.connection.execute_command(*command)  # type: ignore[no-untyped-call]

    def info(self, section: str) -> dict[str, str]:
        return dict(re.findall(r"^(\S+?):(.*)\r$", self("INFO", section).decode(), re.MULTILINE))

    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def kill(self) -> None:
        """Ends the process as `kill -9` does."""
        self.process.kill()
        self.process.wait()
        self.connection.close()

    def stop(self) -> None:
        """Shuts down cleanly, without a snapshot."""
        self.process.terminate()
        self.process.wait(120)
        self.connection.close()

    def restart(self) -> None:
        self.stop()
        self.start()
