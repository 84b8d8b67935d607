"""The benchmark refuses to time systems that give different rows, or that skip their index."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bench import in_server
from bench.check import CheckError
from bench.in_server import Peer, Query, Work
from bench.joins.check import same_rows, within_bounds
from bench.joins.sides import UNINDEXED, Postgres
from bench.timing import Effort

EFFORT = Effort(checks=1, rounds=1, turn_seconds=0, min_queries=1)
RIGHT = Query("right", "SELECT id FROM t WHERE id IN (c.n, c.n + 1)", index="t_pkey")
SHORT = replace(RIGHT, sql="SELECT id FROM t WHERE id = c.n")


def compare(db, peer):
    db.execute(
        """CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY);
           INSERT INTO t SELECT generate_series(0, 9999) ON CONFLICT DO NOTHING;
           CREATE TABLE IF NOT EXISTS centres AS SELECT generate_series(0, 9) AS n; ANALYZE"""
    )
    [outcome] = in_server.compare(db, Work("pairs", "centres", RIGHT, [peer]), EFFORT)
    return outcome.agreement


def test_rows_differ_only_with_an_excuse(db):
    assert compare(db, Peer(RIGHT, target=1)) == "20 agree"
    excused = Peer(SHORT, target=1, excuse="d.ours AND d.id = c.n + 1")
    assert compare(db, excused) == "10 agree, 10 borderline"
    twice = replace(RIGHT, sql=f"{RIGHT.sql} UNION ALL {SHORT.sql}")
    for peer in (Peer(SHORT, target=1), replace(excused, excuse="NULL"), Peer(twice, target=1)):
        with pytest.raises(CheckError, match="rows differ"):
            compare(db, peer)


def test_the_plan_must_show_the_index(db):
    unindexed = replace(RIGHT, sql="SELECT id FROM t WHERE id + 0 IN (c.n, c.n + 1)")
    with pytest.raises(CheckError, match="does not use t_pkey"):
        compare(db, Peer(unindexed, target=1))


def test_joins_differ_only_in_order_and_rounding():
    hour = timedelta(hours=1)
    empty, busy = (1, 0, None, None), (2, 3, hour, 0.3)
    rounded = (2, 3, hour + timedelta(microseconds=1), 0.1 + 0.2)
    same_rows("zones", {"ours": [empty, busy], "peer": [rounded, empty]})
    for wrong in (
        [empty],
        [empty, busy, busy],
        [empty, (2, 4, hour, 0.3)],
        [empty, (2, 3, 2 * hour, 0.3)],
        [empty, (2, 3, hour, 0.30001)],
        [(1, 0, None, 0.0), busy],
    ):
        with pytest.raises(CheckError, match="rows differ"):
            same_rows("zones", {"ours": [empty, busy], "right": [empty, busy], "peer": wrong})


def test_joins_in_metres_keep_to_their_bounds():
    bounds = [(2, 3, 4), (4, 0, 1)]
    assert within_bounds("near", [(2, 3), (5, 99)], bounds, sample=2) == 1
    for wrong in ([], [(2, 2)], [(2, 5)], [(2, 3), (6, 1)], [(2, 3), (2, 3)]):
        with pytest.raises(CheckError, match="rows differ"):
            within_bounds("near", wrong, bounds, sample=2)


def test_a_join_that_is_cut_off_has_no_rows(db):
    usual = db.execute("SHOW statement_timeout").fetchall()
    side = Postgres(db, UNINDEXED, timeout=0.2)
    assert side.run("SELECT pg_sleep(60)").rows is None
    assert side.run("SHOW work_mem", {"statement_timeout": "0"}).rows == [("256MB",)]
    assert db.execute("SHOW statement_timeout").fetchall() == usual
