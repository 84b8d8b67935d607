"""No mistake in a command, and nothing left by an earlier one, costs a table or a row."""

import subprocess
import sys

import pytest

from cluster.job import RebalanceError
from cluster.local import CONTENTS, Cluster
from cluster.move import Shard, move
from cluster.split import split
from harness import ROOT
from harness.server import Server
from tests.clusters import cluster_fixture, loaded_fixture, servers_fixture  # noqa: F401
from tests.rebalancing import assert_settled, ignore, placement, run_move, run_split, stopped_at
from tests.support import rows, value


def add_alias(cluster, shard):
    cluster.db.execute(
        "CALL add_shard('alias', '127.0.0.1', %s, %s, 'postgres')",
        (cluster.servers[shard].port, cluster.dbname),
    )
    return Shard("alias", cluster.dsn(shard))


def leave_job(conn, name, description):
    """The mark of an unfinished job, as 0.1.0 writes it."""
    conn.execute(
        f"""CREATE TABLE {name}_job (tick bigint PRIMARY KEY);
            COMMENT ON TABLE {name}_job IS '{description}'"""
    )


def test_split_and_move_import_neither_the_harness_nor_the_demo():
    script = """
import runpy, sys
sys.modules.update(harness=None, demo=None)
runpy.run_module("cluster", run_name="__main__")"""
    for args in ("split Bad --shard x", "move Bad --source a x --target b x"):
        command = [sys.executable, "-c", script, *args.split(), "--coordinator", "x"]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        assert result.stderr.startswith('error: "Bad" is not a name')


def test_two_names_for_one_database(loaded):
    ends = loaded.shard("shard3"), add_alias(loaded, "shard3")
    for cancel in (False, True):
        with pytest.raises(RebalanceError, match="same database"):
            move(loaded.dsn(), "items_3", *ends, ignore, cancel=cancel)
    assert_settled(loaded)


def test_cancelling_a_started_move_between_two_names_keeps_the_table(loaded):
    ends = loaded.shard("shard3"), add_alias(loaded, "shard3")
    leave_job(loaded.connect("shard3"), "items_3", "move from shard3 to alias")
    move(loaded.dsn(), "items_3", *ends, ignore, cancel=True)
    assert_settled(loaded)


def test_a_stale_job_does_not_drop_a_table_in_use_under_other_names(loaded):
    add_alias(loaded, "shard1")
    shard1 = loaded.connect("shard1")
    shard1.execute("CREATE TABLE items_3 AS SELECT 7 AS n")
    loaded.db.execute(
        "CREATE FOREIGN TABLE other (n int) SERVER alias OPTIONS (table_name 'items_3')"
    )
    leave_job(shard1, "items_3", "move from shard3 to shard1")
    with pytest.raises(RebalanceError, match="in use"):
        run_move(loaded, "items_3", "shard3", "shard1", cancel=True)
    assert value(loaded.db, "SELECT n FROM other") == 7


@pytest.mark.parametrize("cancel", [False, True])
def test_a_rerun_on_another_clusters_shard(loaded, servers, cancel):
    run_split(loaded, "items_3", "shard3")
    with Cluster(servers, f"{loaded.dbname}_other") as other:
        other.partition()
        other.load_places()
        with stopped_at("logging") as report:
            run_split(other, "items_3", "shard3", report)
        with pytest.raises(RebalanceError, match="is not shard3"):
            split(loaded.dsn(), "items_3", other.dsn("shard3"), ignore, cancel=cancel)
        other.ask(CONTENTS)


def test_a_copy_of_the_coordinator_cannot_cancel(loaded):
    loaded.db.close()
    copy = f"{loaded.dbname}_copy"
    loaded.servers["coordinator"].psql(f"CREATE DATABASE {copy} TEMPLATE {loaded.dbname}")
    loaded.db = loaded.connect()
    with stopped_at("resumed") as report:
        run_split(loaded, "items_3", "shard3", report)
    with pytest.raises(RebalanceError, match="another coordinator"):
        split(f"{loaded.dsn()} dbname={copy}", "items_3", loaded.dsn("shard3"), ignore, cancel=True)
    run_split(loaded, "items_3", "shard3")
    assert_settled(loaded)


def test_a_standby_of_the_coordinator_is_refused(loaded):
    with (
        Server.standby_of(loaded.servers["coordinator"]) as standby,
        pytest.raises(RebalanceError, match="is a standby"),
    ):
        split(standby.dsn(loaded.dbname), "items_3", loaded.dsn("shard3"), ignore, cancel=True)


def test_a_split_is_cleaned_up_after_its_halves_have_gone_on(loaded):
    with stopped_at("resumed") as report:
        run_split(loaded, "items_3", "shard3", report)
    run_split(loaded, "items_3_a", "shard3")
    run_move(loaded, "items_3_b", "shard3", "shard1")
    with pytest.raises(RebalanceError, match="is not shard"):
        run_split(loaded, "items_3", "shard2")
    run_split(loaded, "items_3", "shard3", cancel=True)
    assert_settled(loaded)


def test_tables_that_a_job_did_not_make_are_kept(loaded):
    shard1, shard3 = loaded.connect("shard1"), loaded.connect("shard3")
    shard1.execute("CREATE TABLE items_3 AS SELECT 7 AS n")
    with pytest.raises(RebalanceError, match="already has"):
        run_move(loaded, "items_3", "shard3", "shard1")
    run_move(loaded, "items_3", "shard3", "shard1", cancel=True)
    assert value(shard1, "SELECT n FROM items_3") == 7

    with stopped_at("logging") as report:
        run_split(loaded, "items_3", "shard3", report)
    shard3.execute("DROP TABLE items_3_a; CREATE TABLE items_3_a AS SELECT 7 AS n")
    for cancel in (False, True):
        with pytest.raises(RebalanceError, match="has been replaced"):
            run_split(loaded, "items_3", "shard3", cancel=cancel)
    assert value(shard3, "SELECT n FROM items_3_a") == 7
    shard3.execute("DROP TABLE items_3_a")
    shard1.execute("DROP TABLE items_3")
    run_split(loaded, "items_3", "shard3", cancel=True)
    assert_settled(loaded)


def test_a_partition_with_another_name_on_its_shard_is_refused(loaded):
    loaded.connect("shard3").execute(
        "ALTER TABLE items_3 RENAME TO east; CREATE TABLE items_3 (LIKE east INCLUDING ALL)"
    )
    loaded.db.execute("ALTER FOREIGN TABLE items_3 OPTIONS (table_name 'east')")
    with pytest.raises(RebalanceError, match="named as on its shard"):
        run_move(loaded, "items_3", "shard3", "shard1")
    with pytest.raises(RebalanceError, match="named as on its shard"):
        run_split(loaded, "items_3", "shard3")
    loaded.ask(CONTENTS)


def test_a_table_earlier_on_the_search_path_is_not_taken_for_the_partition(loaded):
    shard3 = loaded.connect("shard3")
    shard3.execute(
        "CREATE SCHEMA postgres; CREATE TABLE postgres.items_3 (LIKE public.items_3 INCLUDING ALL)"
    )
    run_move(loaded, "items_3", "shard3", "shard1")
    assert_settled(loaded)
    assert value(shard3, "SELECT count(*) FROM postgres.items_3") == 0


def test_a_split_whose_trigger_is_gone_does_not_cut_over(loaded):
    with stopped_at("copied") as report:
        run_split(loaded, "items_3", "shard3", report)
    loaded.connect("shard3").execute("DROP FUNCTION items_3_job CASCADE")
    for conn in (loaded.db, loaded.single):
        conn.execute("UPDATE items SET value = 'unlogged'")
    with pytest.raises(RebalanceError, match="no longer logged"):
        run_split(loaded, "items_3", "shard3")
    run_split(loaded, "items_3", "shard3", cancel=True)
    assert_settled(loaded)


def test_a_split_logs_writes_that_skip_ordinary_triggers(loaded):
    def report(step):
        if step == "copied":
            delete = "DELETE FROM {} WHERE at <@ zbox(135, 30, 145, 40)"
            shard3 = loaded.connect("shard3")
            shard3.execute("SET session_replication_role = replica")
            assert shard3.execute(delete.format("items_3")).rowcount
            loaded.single.execute(delete.format("items"))

    run_split(loaded, "items_3", "shard3", report)
    assert_settled(loaded)


def test_a_move_whose_slot_is_gone_starts_again(loaded):
    with stopped_at("copied") as report:
        run_move(loaded, "items_3", "shard3", "shard1", report)
    shard1, shard3 = loaded.connect("shard1"), loaded.connect("shard3")
    slot = "FROM pg_replication_slots WHERE database = current_database()"
    shard1.execute("ALTER SUBSCRIPTION items_3_job DISABLE")
    while value(shard3, f"SELECT bool_or(active) {slot}"):
        shard3.execute("SELECT pg_sleep(0.02)")
    shard3.execute(f"SELECT pg_drop_replication_slot(slot_name) {slot}")
    shard1.execute("ALTER SUBSCRIPTION items_3_job ENABLE")
    for conn in (loaded.db, loaded.single):
        conn.execute("UPDATE items SET value = 'unsent'")
    run_move(loaded, "items_3", "shard3", "shard1")
    assert_settled(loaded)


def test_a_move_goes_on_after_an_interrupted_cancel(loaded):
    with stopped_at("copied") as report:
        run_move(loaded, "items_3", "shard3", "shard1", report)
    with stopped_at("unsubscribed") as report:
        run_move(loaded, "items_3", "shard3", "shard1", report, cancel=True)
    run_move(loaded, "items_3", "shard3", "shard1")
    assert_settled(loaded)


DEFERRABLE = "DROP CONSTRAINT {0}_pkey, ADD PRIMARY KEY (at, context) DEFERRABLE"


@pytest.mark.parametrize(
    ("shard", "table", "change"),
    [
        ("shard3", "items_3", DEFERRABLE),
        ("shard3", "items_3", "REPLICA IDENTITY NOTHING"),
        ("shard1", "items", DEFERRABLE),
    ],
)
def test_a_move_needs_a_replica_identity(loaded, shard, table, change):
    loaded.connect(shard).execute(f"ALTER TABLE {table} {change.format(table)}")
    with pytest.raises(RebalanceError, match="replica identity"):
        run_move(loaded, "items_3", "shard3", "shard1", pytest.fail)
    assert_settled(loaded)

    def update(step):
        if step == "copied":
            for conn in (loaded.db, loaded.single):
                conn.execute("UPDATE items SET value = 'late' WHERE context LIKE '%11'")

    loaded.connect("shard3").execute("ALTER TABLE items_3 REPLICA IDENTITY FULL")
    run_move(loaded, "items_3", "shard3", "shard1", update)
    assert_settled(loaded)


@pytest.mark.parametrize("key", ['"Where %s"', "zkey(lon, lat)"])
def test_the_key_comes_from_the_partition_key(cluster, key):
    columns = 'id int, "Where %s" zkey, lon float8, lat float8'
    for shard in ("shard1", "shard2"):
        cluster.connect(shard).execute(f"CREATE TABLE pins ({columns}, PRIMARY KEY (id))")
    cluster.db.execute(
        f"""CREATE TABLE pins ({columns}) PARTITION BY RANGE ({key});
            CALL add_partition('pins', 'pins_1', key_range(NULL, NULL), 'shard1');
            INSERT INTO pins SELECT i, zkey(i, 5), i, 5 FROM generate_series(1, 100) i"""
    )
    run_split(cluster, "pins_1", "shard1")
    run_move(cluster, "pins_1_b", "shard1", "shard2")
    assert placement(cluster) == {"pins_1_a": "shard1", "pins_1_b": "shard2"}
    for half, first in (("pins_1_a", 1), ("pins_1_b", 51)):
        ids = rows(cluster.db, f"SELECT id FROM {half} ORDER BY id")
        assert ids == [(i,) for i in range(first, first + 50)]
