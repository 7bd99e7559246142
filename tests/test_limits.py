"""Memory: the limits, a refusing allocator, accounting, lazy freeing and defragmentation."""

import re
import subprocess
from pathlib import Path

import pytest

from support.filters import (
    FORMS,
    LAYOUTS,
    digest,
    error_of,
    has_all,
    ids,
    names,
    scandump,
    used_memory,
)
from support.payload import native_header
from support.server import wait_until

KINDS = ["LAYOUT native", "LAYOUT redisbloom", "WINDOW 99999"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_reservation_past_maxmemory_evicts_nothing(start, kind):
    server = start("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
    server("SET", "other", "value")
    for command in [
        "BF.RESERVE k 0.0001 1000000000 %s",
        "BF.INSERT k CAPACITY 99999999 %s ITEMS a",
    ]:
        assert "maxmemory" in error_of(server, *(command % kind).split())
    assert server("KEYS", "*") == [b"other"]
    assert server("BF.RESERVE", "k", 0.01, 30_000_000, *kind.split()) == b"OK"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limit", ["maxmemory", "max-filter-bytes"])
def test_growth_past_a_limit_refuses_the_item_and_keeps_the_filter(start, kind, limit):
    by_server = limit == "maxmemory"
    server = start(
        *["--maxmemory", "100mb"] * by_server,
        module_args=["MAX_FILTER_BYTES", "100mb"] * (not by_server),
    )
    server("BF.RESERVE", "k", 0.01, 1, "EXPANSION", 32768, *kind.split())
    items = names("item", 40_000)
    *answers, error = server("BF.MADD", "k", *items)
    assert limit in str(error)
    before = digest(server)
    assert limit in error_of(server, "BF.ADD", "k", items[len(answers)])
    assert server("BF.BULKADD", "k", "LINES", items[0] + b"\n" + items[len(answers)]) == b"0!"
    assert digest(server) == before
    assert has_all(server, "k", items[: len(answers)])
    assert used_memory(server) < 20e6


@pytest.mark.parametrize("layout", LAYOUTS)
def test_copies_keep_to_maxmemory(start, layout):
    server = start("--maxmemory", "40mb")
    server("BF.INSERT", "k", "CAPACITY", 20_000_000, "LAYOUT", layout, "ITEMS", "a")
    error_of(server, "COPY", "k", "copy")
    assert "maxmemory" in error_of(server, "BF.MERGE", "copy", "k")
    assert "maxmemory" in error_of(server, "BF.LOADCHUNK", "copy", *server("BF.SCANDUMP", "k", 0))
    assert server("BF.CLEAR", "k") == b"OK"
    assert server("DBSIZE") == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_restore_keeps_to_the_limits(start, layout):
    large, strict = start(), start(module_args=["MAX_FILTER_BYTES", "1mb"])
    large("BF.INSERT", "k", "CAPACITY", 1_000_000, "LAYOUT", layout, "ITEMS", "a")
    error_of(strict, "RESTORE", "k", 0, large("DUMP", "k"))
    assert "max-filter-bytes" in strict.log()


def test_clear_keeps_to_the_limits_if_a_header_belied_its_size(server):
    server("BF.LOADCHUNK", "k", 1, native_header(capacity=2 * 10**10, items=0))
    server("BF.ADD", "k", "a")
    assert "max-filter-bytes" in error_of(server, "BF.CLEAR", "k")


@pytest.mark.one_server
def test_huge_pages_use_only_so_many_of_the_kernels_mappings(server):
    for key in range(6000):
        server("BF.RESERVE", key, 0.01, 3_100_000)
    assert len(Path(f"/proc/{server.process.pid}/maps").read_text().splitlines()) < 9000


@pytest.mark.parametrize("kind", KINDS)
def test_a_refusing_allocator_gives_an_error(start, kind):
    server = start(wrapper=["sh", "-c", 'ulimit -v 1500000 && exec "$@"', "sh"])
    reserve = ["BF.RESERVE", "k", 0.01, 5 * 10**9, *kind.split()]
    assert "insufficient memory" in error_of(server, *reserve)
    server("BF.RESERVE", "k", 0.01, 1, "EXPANSION", 32768, *kind.split())
    assert "insufficient memory" in error_of(server, "BF.MADD", "k", *names("item", 40_000))
    assert has_all(server, "k", names("item", 30_000))
    with pytest.raises(Exception, match="insufficient memory"):
        for key in range(100):
            server("BF.RESERVE", key, 0.01, 100_000_000, *kind.split())
    assert server("BF.ADD", "small", "a") == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_usage_is_what_the_server_counts(server, layout):
    before = used_memory(server)
    server("BF.RESERVE", "k", 0.01, 100_000_000, "LAYOUT", layout)
    usage = server("MEMORY", "USAGE", "k")
    assert used_memory(server) - before == pytest.approx(usage, rel=0.03)
    assert layout == "redisbloom" or usage == pytest.approx(server("BF.INFO", "k", "SIZE")[0], 1e-3)


def test_a_small_filter_costs_what_it_holds_and_a_large_one_all_at_once(server):
    server("BF.INSERT", "small", "CAPACITY", 2000, "ITEMS", *range(9))
    server("BF.RESERVE", "large", 0.01, 1_000_000)
    assert server("MEMORY", "USAGE", "small") < 200
    assert server("MEMORY", "USAGE", "large") > 1_200_000


@pytest.mark.parametrize("kind", KINDS)
def test_unlink_frees_a_large_filter_in_the_background(server, kind):
    before = used_memory(server)
    server("BF.RESERVE", "k", 0.01, 400_000_000, *kind.split())
    server("UNLINK", "k")
    wait_until(lambda: server.info("memory")["lazyfreed_objects"] == "1")
    assert used_memory(server) < before + 1e6


@pytest.mark.one_server
def test_a_native_filter_is_saved_and_loaded_without_a_second_copy(server):
    def peak_resident():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", status)[0])

    server("BF.RESERVE", "k", 1e-20, 16_000_000, "NONSCALING")
    for first in range(0, 16_000_000, 1_000_000):
        server("BF.BULKADD", "k", *ids(1_000_000, first))
    size, header = server("BF.INFO", "k", "SIZE")[0], server("BF.SCANDUMP", "k", 0)
    server("SAVE")
    server.restart()
    server("SAVE")
    assert server("BF.SCANDUMP", "k", 0) == header
    assert size < peak_resident() < 1.1 * size + 15e6


def has_defrag(binary):
    """Debian's server is built without it. With no port, a server exits after its settings."""
    command = [binary.path, "--port", "0", "--save", "", "--activedefrag", "yes"]
    result = subprocess.run(command, capture_output=True, timeout=60)
    return b"defragmentation cannot be enabled" not in result.stderr


@pytest.mark.servers(condition=has_defrag)
def test_active_defrag_moves_filters_and_keeps_them_whole(start):
    server = start(
        *("--active-defrag-ignore-bytes", 1, "--active-defrag-threshold-lower", 1, "--hz", 100),
        *("--active-defrag-cycle-min", 50, "--active-defrag-cycle-max", 75),
    )
    forms = [form for form in FORMS.values() if form[1] < 1000 and "70000" not in form[0]]
    with server.connection.pipeline(transaction=False) as pipe:
        for key in range(6000):
            options, count = forms[key // 3 % len(forms)]
            pipe.execute_command(
                "BF.INSERT", key, *options.split(), "ITEMS", *range(min(count, 150))
            )
        pipe.execute()
    server("DEL", *(key for key in range(6000) if key % 3))
    before, chunks = digest(server), scandump(server, "12")
    server("CONFIG", "SET", "activedefrag", "yes")
    # Keys and their table entries account for at most three moves each.
    wait_until(
        lambda: server("BF.EXISTS", 0, 0) and int(server.info("stats")["active_defrag_hits"]) > 7000
    )
    assert (digest(server), scandump(server, "12")) == (before, chunks)
    assert all(server("BF.EXISTS", key, 1) for key in range(0, 6000, 3))
