"""The benchmark refuses to time systems that give different rows, or that skip their index."""

from dataclasses import replace

import pytest

from bench import in_server
from bench.check import CheckError
from bench.in_server import Peer, Query, Work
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
