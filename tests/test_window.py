"""Windows in real time. tests/window.rs tests their logic with an injected clock."""

import time

from support.filters import catch_up, digest, has_all, names, scandump, stats
from support.server import wait_until


def server_time(server):
    seconds, micros = server("TIME")
    return int(seconds) + int(micros) / 1e6


def test_items_live_for_a_window_and_no_longer_than_a_quarter_more(server):
    server("BF.RESERVE", "k", 1e-6, 100, "WINDOW", 1)
    before = server_time(server)
    server("BF.ADD", "k", "a")
    after = server_time(server)
    saved = scandump(server, "k"), server.info("persistence")["rdb_changes_since_last_save"]
    while True:
        asked, present = server_time(server), server("BF.EXISTS", "k", "a")
        if not present:
            break
        assert asked <= after + 1.251
        time.sleep(0.01)
    assert server_time(server) >= before + 1
    assert server("BF.CARD", "k") == stats(server, "k")["items"] == 0
    assert saved == (
        scandump(server, "k"),
        server.info("persistence")["rdb_changes_since_last_save"],
    )
    assert server("BF.ADD", "k", "a") == 1


def test_with_norefresh_an_item_that_is_added_often_comes_due(server):
    server("BF.INSERT", "refresh", "WINDOW", 2, "ITEMS", "a")
    server("BF.INSERT", "norefresh", "WINDOW", 2, "NOREFRESH", "ITEMS", "a")

    def came_due():
        assert server("BF.ADD", "refresh", "a") == 0
        return server("BF.ADD", "norefresh", "a") == 1

    wait_until(came_due)
    assert server("BF.CARD", "refresh") == 1


def test_a_replica_and_a_late_replay_reach_the_same_state(start, start_replica):
    primary = start("--appendonly", "yes")
    replica = start_replica(primary)
    primary("BF.RESERVE", "refresh", 0.01, 500, "WINDOW", 1)
    primary("BF.RESERVE", "norefresh", 0.01, 500, "WINDOW", 1, "NOREFRESH")
    for step in range(30):
        if step == 10:
            replica("DEBUG", "SLEEP", 0.6)
        for key in ["refresh", "norefresh"]:
            primary("BF.MADD", key, *names("item", 200, 40 * step))
            primary("BF.BULKADD", key, "LINES", f"always\n{step}")
        time.sleep(0.04)
    catch_up(primary, replica)
    state = digest(primary)
    assert digest(replica) == state
    wait_until(lambda: not has_all(primary, "refresh", [b"always"]))
    primary.restart()
    assert digest(primary) == state
