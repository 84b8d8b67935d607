"""Splits and moves under load lose no write and double no row, wherever they are interrupted."""

import os
import signal
import subprocess
import sys

import psycopg
import pytest

from cluster import job
from cluster.job import RebalanceError, Report
from cluster.local import CONTENTS, Cluster
from cluster.move import Shard, move
from cluster.split import split
from cluster.traffic import Tally, traffic
from harness import ROOT
from harness.server import Server
from tests.clusters import cluster_fixture, down, loaded_fixture, servers_fixture  # noqa: F401
from tests.rebalancing import assert_settled, ignore, placement, run_move
from tests.support import error, rows, value

PAUSED = ("paused", "caught up", "switched")
CUT_OVER = ("copied", *PAUSED, "resumed")
MOVE_STEPS = (
    *("published", "slot made", "table made", "subscribed", *CUT_OVER),
    *("unsubscribed", "slot dropped", "spare dropped", "cleaned up"),
)
SPLIT_STEPS = ("logging", "filled a", "filled b", *CUT_OVER, "cleaned up")
# The real command, which reports each step with print.
KILLED_AT = """
import os, sys, cluster.__main__ as command
last = sys.argv.pop(1)
command.print = lambda step: step == last and os.kill(os.getpid(), 9)
command.main()
"""


def kill_at(step: str, cluster: Cluster, *args: str) -> None:
    command = [sys.executable, "-c", KILLED_AT, step, *args, "--coordinator", cluster.dsn()]
    assert subprocess.run(command, cwd=ROOT, timeout=60, check=False).returncode == -signal.SIGKILL


def kill_move(step: str, cluster: Cluster, name: str, source: str, target: str) -> None:
    ends = ("--source", source, cluster.dsn(source), "--target", target, cluster.dsn(target))
    kill_at(step, cluster, "move", name, *ends)


def writing(tally: Tally) -> Report:
    """Lets writes land between steps, which also shows that only the cut-over stops them."""
    return lambda step: tally.await_writes(0 if step in PAUSED else 3)


def test_a_move_killed_at_each_step(loaded: Cluster) -> None:
    source, target = "shard3", "shard1"
    for step in MOVE_STEPS:
        with traffic(loaded) as tally:
            kill_move(step, loaded, "items_3", source, target)
            tally.await_writes(12)
            run_move(loaded, "items_3", source, target, writing(tally))
        assert placement(loaded)["items_3"] == target, step
        assert_settled(loaded)
        source, target = target, source


def test_a_split_killed_at_each_step(loaded: Cluster) -> None:
    for step in SPLIT_STEPS:
        before = placement(loaded)
        name = max(before, key=lambda name: value(loaded.db, f"SELECT count(*) FROM {name}"))
        shard = loaded.dsn(before[name])
        with traffic(loaded) as tally:
            kill_at(step, loaded, "split", name, "--shard", shard)
            tally.await_writes(12)
            split(loaded.dsn(), name, shard, writing(tally))
        assert set(placement(loaded)) ^ set(before) == {name, f"{name}_a", f"{name}_b"}, step
        assert_settled(loaded)


@pytest.mark.parametrize("kind", ["move", "split"])
def test_the_last_writes_before_the_pause_arrive(loaded: Cluster, kind: str) -> None:
    def report(step: str) -> None:
        if step == "copied":
            for conn in (loaded.db, loaded.single):
                conn.execute(
                    """DELETE FROM items WHERE context LIKE '%1';
                       UPDATE items SET value = 'late';
                       UPDATE items SET at = zkey(139, 35) WHERE at <@ zbox(40, 50, 60, 60)"""
                )

    if kind == "move":
        run_move(loaded, "items_3", "shard3", "shard2", report)
    else:
        split(loaded.dsn(), "items_3", loaded.dsn("shard3"), report, at="(100,20)")
    assert_settled(loaded)


@pytest.mark.parametrize("shard", ["shard3", "shard1"])
def test_a_shard_crashes_in_the_cut_over(loaded: Cluster, shard: str) -> None:
    def crash(step: str) -> None:
        if step == "paused":
            with down(loaded.servers[shard]):
                pass

    with pytest.raises(psycopg.Error):
        run_move(loaded, "items_3", "shard3", "shard1", crash)
    with traffic(loaded) as tally:
        run_move(loaded, "items_3", "shard3", "shard1", writing(tally))
    assert_settled(loaded)


def test_an_open_transaction_delays_the_cut_over_and_not_the_clients(
    loaded: Cluster, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(job, "ATTEMPTS", 1)
    reader = loaded.connect()
    # An item's relocation waits for the reader, whether or not there is a cut-over.
    with traffic(loaded, relocate=False) as tally:
        with reader.transaction():
            reader.execute("SELECT count(*) FROM items")
            with pytest.raises(RebalanceError, match="stayed busy"):
                run_move(loaded, "items_3", "shard3", "shard1")
            tally.await_writes(12)
        monkeypatch.undo()
        run_move(loaded, "items_3", "shard3", "shard1")
    assert_settled(loaded)


def test_unfinished_jobs_exclude_others_and_can_be_cancelled(loaded: Cluster) -> None:
    before, shard3 = placement(loaded), loaded.dsn("shard3")
    kill_move("switched", loaded, "items_3", "shard3", "shard1")
    with pytest.raises(RebalanceError, match="unfinished"):
        run_move(loaded, "items_3", "shard3", "shard2")
    with pytest.raises(RebalanceError, match="unfinished"):
        split(loaded.dsn(), "items_3", shard3, ignore)
    run_move(loaded, "items_3", "shard3", "shard1", cancel=True)
    kill_at("switched", loaded, "split", "items_3", "--shard", shard3)
    assert error(loaded.db, "TRUNCATE items").sqlstate == "55006"
    with pytest.raises(RebalanceError, match="unfinished"):
        split(loaded.dsn(), "items_3", shard3, ignore, at="(100,20)")
    split(loaded.dsn(), "items_3", shard3, ignore, cancel=True)
    assert placement(loaded) == before
    assert_settled(loaded)


def test_wrong_arguments_change_nothing(loaded: Cluster) -> None:
    target = Shard("shard1", loaded.dsn("shard2"))
    with pytest.raises(RebalanceError, match="is not shard1"):
        move(loaded.dsn(), "items_3", loaded.shard("shard3"), target, ignore)
    with pytest.raises(RebalanceError, match="not a partition on shard2"):
        run_move(loaded, "items_3", "shard2", "shard1")
    with pytest.raises(RebalanceError, match="does not divide"):
        split(loaded.dsn(), "items_3", loaded.dsn("shard3"), ignore, at="(-120,35)")
    run_move(loaded, "items_3", "shard2", "shard3")
    assert_settled(loaded)


@pytest.mark.parametrize("kind", ["move", "split"])
def test_grants_survive(loaded: Cluster, kind: str) -> None:
    role = f'"Clerk of {loaded.dbname}"'
    lists = """SELECT relowner::regrole::text, relacl::text[], attacl::text[]
               FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
               WHERE relname = %s AND attname = 'value'"""
    source, target = loaded.connect("shard3"), loaded.connect("shard1")
    for conn in (loaded.db, source):
        conn.execute(
            f"""CREATE ROLE {role}; GRANT UPDATE (value) ON items_3 TO {role};
                GRANT SELECT ON items_3 TO {role} WITH GRANT OPTION;
                GRANT REFERENCES ON items_3 TO PUBLIC"""
        )
    loaded.db.execute("ALTER FOREIGN TABLE items_3 OWNER TO pg_monitor")
    before = [rows(conn, lists, ["items_3"]) for conn in (loaded.db, source)]

    def write_as_the_role(step: str) -> None:
        if step == "copied":
            source.execute(f"SET ROLE {role}; UPDATE items_3 SET value = value; RESET ROLE")

    if kind == "move":
        with pytest.raises(RebalanceError, match=f"has no role {role}"):
            run_move(loaded, "items_3", "shard3", "shard1")
        assert_settled(loaded)
        target.execute(f"CREATE ROLE {role}")
        run_move(loaded, "items_3", "shard3", "shard1", write_as_the_role)
        homes = {"items_3": target}
    else:
        split(loaded.dsn(), "items_3", loaded.dsn("shard3"), write_as_the_role)
        homes = {"items_3_a": source, "items_3_b": source}
    for name, shard in homes.items():
        assert [rows(conn, lists, [name]) for conn in (loaded.db, shard)] == before
    assert_settled(loaded)


def test_a_share_of_a_hot_city_moves(cluster: Cluster) -> None:
    cluster.db.execute(
        """CALL add_spread_partition('items', 'world', key_range(NULL, NULL), 'context',
                                     '{shard1, shard2}')"""
    )
    cluster.load_places()
    with traffic(cluster) as tally:
        run_move(cluster, "world_2", "shard2", "shard3", writing(tally))
    assert placement(cluster) == {"world_1": "shard1", "world_2": "shard3"}
    cluster.ask(CONTENTS)


def test_the_tour(server: Server) -> None:
    command = [sys.executable, "-m", "cluster"]
    env = os.environ | {"GEOPREFIX_NO_BUILD": "1"}
    output = subprocess.check_output(command, cwd=ROOT, env=env, text=True, timeout=120)
    assert "rows match the single table's" in output
