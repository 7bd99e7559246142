"""Runs each test on every server that can do what it tests."""

import itertools
import os
from pathlib import Path

import pytest

from support import valgrind
from support.server import Server, binaries, newest_redis, wait_until

CRASH_SIGNS = ("BUG REPORT", "panicked", "== CRITICAL ==")


def pytest_addoption(parser):
    parser.addoption("--valgrind", action="store_true", help="run each server under Valgrind")


def pytest_configure(config):
    config.addinivalue_line("markers", "servers(condition): only servers that meet the condition")
    config.addinivalue_line("markers", "one_server: what is tested does not depend on the server")
    config.addinivalue_line("markers", "peer: needs RedisBloom, from REDISBLOOM_SO")


def pytest_generate_tests(metafunc):
    if "binary" in metafunc.fixturenames:
        one = metafunc.definition.get_closest_marker("one_server")
        metafunc.parametrize("binary", [newest_redis()] if one else binaries(), ids=str)


def pytest_collection_modifyitems(config, items):
    def applies(item):
        if item.get_closest_marker("peer") and not os.environ.get("REDISBLOOM_SO"):
            return False
        conditions = [marker.kwargs["condition"] for marker in item.iter_markers("servers")]
        return all(condition(item.callspec.params["binary"]) for condition in conditions)

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture
def start(binary, tmp_path, pytestconfig):
    """Starts servers, and fails the test if one of them crashed or failed to apply a command."""
    servers, numbers = [], itertools.count()
    watched = pytestconfig.getoption("valgrind")

    def start(*flags, directory=None, **options):
        directory = directory or tmp_path / f"server{next(numbers)}"
        options = {"wrapper": valgrind.COMMAND, **options} if watched else options
        servers.append(Server(binary, directory, *flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop() if watched else server.kill()
    for server in servers:
        if watched:
            valgrind.check(server.log())
        assert not any(sign in server.log() for sign in CRASH_SIGNS), server.log()


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def start_replica(start):
    def start_replica(primary, *flags, **options):
        replica = start("--replicaof", "127.0.0.1", primary.port, *flags, **options)
        wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
        return replica

    return start_replica


@pytest.fixture
def peer_module():
    return Path(os.environ["REDISBLOOM_SO"])
