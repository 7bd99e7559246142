"""Runs each example as docs/clients.md gives it. An example fails if its answers are wrong."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cluster import Cluster
from support.server import ROOT, Server, newest_redis

# The command that runs each example, and words from the last line that it prints.
EXAMPLES = {
    "java": ("mvn -B -q compile exec:java", "asked 1%, 1,000,000 absent integers"),
    "node": ("npm ci && node example.js", "RESP3: copied"),
    "go": ("go run .", "RESP3: copied"),
    "python": ("python example.py", "RESP3: copied"),
    "lua": ("./example.sh", "queued 2"),
}


def run(name, server):
    command, ending = EXAMPLES[name]
    tools = [Path(sys.executable).parent, Path(server.binary.path).parent, os.environ["PATH"]]
    result = subprocess.run(
        command,
        shell=True,
        cwd=ROOT / "clients/examples" / name,
        env={
            **os.environ,
            "PATH": os.pathsep.join(map(str, tools)),
            "REDIS_URL": f"redis://127.0.0.1:{server.port}",
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(result.stdout)
    assert result.returncode == 0
    assert ending in result.stdout


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path):
    server = Server(newest_redis(), tmp_path)
    try:
        run(name, server)
        assert server("DBSIZE") == 0
    finally:
        server.kill()


def test_the_lua_example_on_every_node_of_a_cluster(tmp_path):
    cluster = Cluster(newest_redis(), tmp_path)
    try:
        for node in cluster.nodes:
            run("lua", node)
    finally:
        cluster.stop()
