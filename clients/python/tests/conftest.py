"""Real servers and a real web site for the package's tests."""

import pytest
from website import Site

from support.cluster import Cluster
from support.server import Server, newest_redis


@pytest.fixture
def start_server(tmp_path):
    started = []

    def start(*flags, binary=None, **options):
        directory = tmp_path / f"server{len(started)}"
        started.append(Server(binary or newest_redis(), directory, *flags, **options))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(newest_redis(), tmp_path)
    yield cluster
    cluster.stop()


@pytest.fixture
def site():
    with Site() as site:
        yield site
