"""BF.MERGE."""

import itertools

import pytest

from support.filters import (
    LAYOUTS,
    digest,
    error_of,
    has_all,
    ids,
    make_forms,
    measured_rate,
    names,
    stats,
)


@pytest.mark.one_server
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("capacity", [5000, 200_000])
@pytest.mark.parametrize("scaling", [[], ["NONSCALING"]])
def test_filters_reserved_alike_stay_at_one_layer(server, layout, capacity, scaling):
    union = capacity * 95 // 100
    for key, first, count in [
        ("a", 0, union * 2 // 3),
        ("b", union // 3, union - union // 3),
        ("c", 0, 9),
    ]:
        server("BF.RESERVE", key, 0.01, capacity, "LAYOUT", layout, *scaling)
        server("BF.BULKADD", key, *ids(count, first))
    assert server("BF.MERGE", "c", "a", "b") == b"OK"
    found = stats(server, "c")
    assert (found["layers"], float(found["error_rate"])) == (1, 0.01)
    assert server("BF.CARD", "c") == pytest.approx(union, rel=0.02)
    assert b"0" not in server("BF.BULKEXISTS", "c", *ids(union))
    assert measured_rate(server, "c", 500_000) <= 0.01


@pytest.mark.one_server
@pytest.mark.parametrize("capacity", [100, 1000, 100_000])
def test_a_union_of_exactly_the_capacity_stays_at_one_layer(server, capacity):
    for first in range(0, 20 * capacity, capacity):
        server("FLUSHALL")
        for key, offset in [("a", 0), ("b", capacity // 4)]:
            server("BF.RESERVE", key, 0.01, capacity)
            server("BF.BULKADD", key, *ids(capacity * 3 // 4, first + offset))
        server("BF.MERGE", "c", "a", "b")
        assert stats(server, "c")["layers"] == 1


@pytest.mark.one_server
@pytest.mark.parametrize("options", ["", "CAPACITY 100000", "CAPACITY 3000", "LAYOUT redisbloom"])
def test_grown_and_overfull_unions_keep_the_sum_of_the_rates(server, options):
    for key, first in [("a", 0), ("b", 100_000)]:
        server("BF.INSERT", key, *options.split(), "ITEMS", key)
        server("BF.BULKADD", key, *ids(99_000, first))
    server("BF.MERGE", "a", "b")
    promised = float(stats(server, "a")["error_rate"])
    assert 0.01 < promised <= 0.02
    server("BF.BULKADD", "a", *ids(300_000, 200_000))
    for first, count in [(0, 99_000), (100_000, 99_000), (200_000, 300_000)]:
        assert b"0" not in server("BF.BULKEXISTS", "a", *ids(count, first))
    # RedisBloom's smallest layers miss their rate by a little.
    assert measured_rate(server, "a", 500_000) <= promised * (1.15 if "LAYOUT" in options else 1)


def test_every_pair_of_forms_merges_or_is_refused_whole(server):
    made = make_forms(server)
    kinds = {
        "seeded": "seeds",
        "redisbloom": "layouts",
        "window": "WINDOW",
        "window-list": "WINDOW",
    }
    for dest, source in itertools.product(made, repeat=2):
        server("COPY", dest, "k", "REPLACE")
        causes = {kinds[key] for key in (dest, source) if key in kinds}
        if not causes or (dest == source and "WINDOW" not in causes):
            server("BF.MERGE", "k", source)
            assert has_all(server, "k", made[dest] + made[source]), (dest, source)
            merged = digest(server, "k")
            server("BF.MERGE", "k", source, dest, "k")
            assert digest(server, "k") == merged, (dest, source)
        else:
            error = error_of(server, "BF.MERGE", "k", source)
            assert any(cause in error for cause in causes), (dest, source, error)
            assert digest(server, "k") == digest(server, dest)


def test_a_refusal_late_in_the_list_changes_nothing(start):
    server = start(module_args=["MAX_FILTER_BYTES", "200kb"])
    make_forms(server)
    server("BF.INSERT", "large", "CAPACITY", 100_000, "ITEMS", "a")
    before = digest(server)
    assert "seeds" in error_of(server, "BF.MERGE", "list", "grown", "seeded")
    assert "max-filter-bytes" in error_of(server, "BF.MERGE", "sized", "grown", "large")
    assert "1000 sources" in error_of(server, "BF.MERGE", "list", *range(1001))
    assert digest(server) == before


def test_missing_keys_count_as_empty_and_the_ttl_stays(server):
    assert server("BF.MERGE", "k", "missing") == b"OK"
    assert server("BF.INFO", "k", "ITEMS") == [0]
    server("EXPIRE", "k", 500)
    server("BF.ADD", "a", "x")
    server("BF.MERGE", "k", "missing", "a")
    assert has_all(server, "k", [b"x"])
    assert 0 < server("TTL", "k") <= 500


def test_many_small_filters_merge_into_few_layers(server):
    users = {f"user{user}": names(f"post{user}", 30) for user in range(500)}
    for key, items in users.items():
        server("BF.MADD", key, *items)
    server("BF.MERGE", "all", *users)
    assert has_all(server, "all", [item for items in users.values() for item in items])
    assert server("BF.CARD", "all") == pytest.approx(15_000, rel=0.02)
    assert len(server("BF.DEBUG", "all")) - 1 == 5


@pytest.mark.one_server
def test_a_union_just_past_the_capacity_keeps_the_rate_that_it_reports(server):
    for key, first in [("a", 0), ("b", 510_000)]:
        server("BF.RESERVE", key, 0.01, 1_000_000, "NONSCALING")
        server("BF.BULKADD", key, *ids(510_000, first))
    server("BF.MERGE", "a", "b")
    assert measured_rate(server, "a", 2_000_000) <= float(stats(server, "a")["error_rate"])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("scaling", [[], ["NONSCALING"]])
def test_the_destination_keeps_its_room_and_its_parameters(server, layout, scaling):
    for key in ["k", "fresh"]:
        server("BF.RESERVE", key, 0.001, 100_000, "LAYOUT", layout, *scaling)
    server("BF.INSERT", "small", "CAPACITY", 50, "LAYOUT", layout, "ITEMS", *range(300))
    server("BF.MERGE", "k", "small")
    layers = stats(server, "k")["layers"]
    assert b"!" not in server("BF.BULKADD", "k", *ids(99_000))
    assert stats(server, "k")["layers"] == layers
    server("BF.BULKADD", "k", *ids(400_000))
    server("BF.CLEAR", "k")
    assert digest(server, "k") == digest(server, "fresh")
