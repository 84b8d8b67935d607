"""A cut-over never hides rows from a transaction that is open on the coordinator."""

import pytest

from cluster import job
from cluster.job import RebalanceError
from cluster.local import CONTENTS
from cluster.split import split
from tests.clusters import cluster_fixture, loaded_fixture, servers_fixture  # noqa: F401
from tests.rebalancing import assert_settled, ignore, run_move, run_split
from tests.support import rows

# Each leaves a snapshot on the receiving shard, and no lock on the sharded table.
ROLLED_BACK = "BEGIN; SAVEPOINT s; SELECT count(*) FROM items; ROLLBACK TO s"
OTHER_TABLE = "BEGIN; SELECT count(*) FROM other"


def rebalance(cluster, kind, report):
    if kind == "move":
        run_move(cluster, "items_3", "shard2", "shard3", report)
    else:
        run_split(cluster, "items_3", "shard3", report)


@pytest.mark.parametrize("kind", ["move", "split"])
@pytest.mark.parametrize(
    ("opening", "when"),
    [(ROLLED_BACK, "copied"), (OTHER_TABLE, "copied"), (OTHER_TABLE, "paused")],
    ids=["rolled back", "another table", "in the pause"],
)
def test_the_cut_over_gives_way_to_an_older_snapshot(cluster, monkeypatch, kind, opening, when):
    cluster.partition(("shard1", "shard3", "shard2" if kind == "move" else "shard3"))
    cluster.load_places()
    # The connection comes under another server's name, and doesn't say that it is postgres_fdw's.
    cluster.db.execute(
        f"""CALL add_shard('alias', '127.0.0.1', {cluster.servers["shard3"].port},
                           '{cluster.dbname}', 'postgres');
            ALTER SERVER alias OPTIONS (application_name 'reports');
            CREATE FOREIGN TABLE other () SERVER alias OPTIONS (table_name 'items')"""
    )
    reader = cluster.connect()

    def report(step):
        if step == "copied":
            monkeypatch.setattr(job, "ATTEMPTS", 1)
            for conn in (cluster.db, cluster.single):
                conn.execute("UPDATE items SET value = 'late'")
        if step == when:
            reader.execute(opening)

    with pytest.raises(RebalanceError, match=r"stayed busy.*snapshot"):
        rebalance(cluster, kind, report)
    assert rows(reader, CONTENTS) == rows(cluster.single, CONTENTS)
    reader.execute("COMMIT")
    monkeypatch.undo()
    rebalance(cluster, kind, ignore)
    assert_settled(cluster)


def test_a_role_that_cannot_watch_other_sessions_gives_way_too(loaded, monkeypatch):
    if loaded.db.info.server_version < 150000:
        pytest.skip("only a superuser can set deadlock_timeout before PostgreSQL 15")
    owner = f"{loaded.dbname}_owner"
    loaded.connect("shard3").execute(
        f"""CREATE ROLE {owner} LOGIN; GRANT ALL ON SCHEMA public TO {owner};
            ALTER TABLE items_3 OWNER TO {owner};
            CREATE ROLE {owner}_admin LOGIN IN ROLE {owner}"""
    )
    loaded.connect("shard3").execute(f"GRANT SET ON PARAMETER deadlock_timeout TO {owner}")
    loaded.db.execute(f"ALTER USER MAPPING FOR postgres SERVER shard3 OPTIONS (SET user '{owner}')")
    loaded.db.execute(
        f"""CALL add_shard('alias', '127.0.0.1', {loaded.servers["shard3"].port},
                           '{loaded.dbname}', 'postgres');
            CREATE FOREIGN TABLE other () SERVER alias OPTIONS (table_name 'items')"""
    )
    loaded.connect().execute(OTHER_TABLE)
    monkeypatch.setattr(job, "ATTEMPTS", 1)
    with pytest.raises(RebalanceError, match=r"stayed busy.*snapshot"):
        split(loaded.dsn(), "items_3", f"{loaded.dsn('shard3')} user={owner}_admin", ignore)


def test_a_snapshot_in_another_database_does_not_hold_it_up(loaded):
    elsewhere = loaded.connect("shard3", "postgres")
    elsewhere.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()")
    run_split(loaded, "items_3", "shard3")
    assert_settled(loaded)
