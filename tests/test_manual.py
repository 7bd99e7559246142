"""The examples in the README and the docs, run as they are written, and their links."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import redis

from support.filters import has_all, names
from support.server import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language, *pages):
    fenced = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = [block for page in pages for block in fenced.findall(PAGES[page].read_text())]
    assert found
    return found


def cli(server):
    program = Path(server.binary.path.removesuffix("server") + "cli")
    return [str(program) if program.exists() else program.name, "-p", str(server.port)]


def test_redis_cli_sessions(server):
    for block in blocks("redis", *PAGES):
        server("FLUSHALL")
        commands = "".join(re.findall(r"^redis> (.*\n)", block, re.MULTILINE))
        shown = re.sub(r"^redis> .*\n", "", block, flags=re.MULTILINE)
        printed = subprocess.check_output([*cli(server), "--no-raw"], input=commands, text=True)
        assert re.fullmatch(re.escape(shown).replace("…", r"\d*"), printed), printed


def test_python_examples(server, monkeypatch):
    class Private(redis.Redis):
        def __init__(self):
            super().__init__("127.0.0.1", server.port)

    monkeypatch.setattr(redis, "Redis", Private)
    for block in blocks("python", "commands.md", "recipes.md"):
        assert "\nassert " in block
        server("FLUSHALL")
        exec(block, {})


@pytest.mark.one_server
def test_loading_a_file_from_the_shell(server, tmp_path):
    urls = names("https://example.com/articles/page", 150_000)
    (tmp_path / "urls.txt").write_bytes(b"\r\n".join(urls))
    (tmp_path / "redis-cli").write_text(
        f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {shlex.join(cli(server))} "$@"'
    )
    (tmp_path / "redis-cli").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for command in blocks("sh", "commands.md")[0].splitlines():
        server("FLUSHALL")
        printed = subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment)
        assert len(b"".join(printed.split())) == len(urls)
        assert has_all(server, "seen", urls)


@pytest.mark.servers(condition=lambda server: server.version >= (7,))
def test_the_reference_names_every_command(server):
    for name in server("COMMAND", "LIST", "FILTERBY", "MODULE", "bf"):
        assert f"`{name.decode().upper()}`" in PAGES["commands.md"].read_text()


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
