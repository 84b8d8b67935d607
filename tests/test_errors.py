"""Errors arrive whole: with their text in any encoding, and with nothing of Rust's added."""

import pytest

from harness import client
from harness.server import Server
from tests.support import crowd, error, value


@pytest.mark.parametrize(("encoding", "word"), [("EUC_JP", "東京"), ("LATIN1", "Köln")])
def test_bad_text_is_quoted_intact(server, encoding, word):
    name = f"in_{encoding.lower()}"
    server.psql(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
    with client.connect(server, name) as conn:
        conn.execute("SET client_encoding = 'UTF8'; CREATE EXTENSION geoprefix")
        for reader in ("zkey", "zbox", "zcell", "zshape", "zkey_from_geohash", "zshape_features"):
            raised = error(conn, f"SELECT {reader}('{word}'::text)")
            assert raised.sqlstate == "22P02"
            assert f'"{word}"' in raised.message_primary
        assert word in error(conn, f"""SELECT zshape('{{"type":"{word}"}}')""").message_detail


def fields(raised):
    names = ("sqlstate", "message_primary", "message_detail", "message_hint", "column_name")
    return [getattr(raised, name) for name in (*names, "source_function")]


def test_postgresqls_own_errors_pass_unchanged(server, monkeypatch):
    monkeypatch.setenv("RUST_BACKTRACE", "1")
    with Server(server.installation) as own, client.connect(own) as conn:
        conn.execute(
            """CREATE EXTENSION geoprefix; CREATE TABLE t (at zkey);
               CREATE FUNCTION lost() RETURNS zkey STABLE LANGUAGE plpgsql
               AS $$ BEGIN RAISE 'lost' USING ERRCODE = 'AB123', COLUMN = 'c'; END $$"""
        )
        huge = '{"n":1e999999}'
        for ours, theirs in (
            ("EXPLAIN SELECT FROM t WHERE zkey_dwithin(at, lost(), 1)", "SELECT lost()"),
            (
                f"""SELECT zshape_features('{{"type":"Feature","properties":{huge}}}')""",
                f"SELECT '{huge}'::text::jsonb",
            ),
        ):
            assert fields(error(conn, ours)) == fields(error(conn, theirs))
        assert error(conn, "SELECT zkey(0, 91)").message_detail is None
        conn.execute("SET statement_timeout = 20")
        endless = """SELECT count(*) FROM generate_series(1, 1000) i,
                     zshape_cover('LINESTRING(0 0,99 9)', 1000000 - i)"""
        assert fields(error(conn, endless)) == fields(error(conn, "SELECT pg_sleep(9)"))


@pytest.mark.parametrize(
    "condition",
    [
        "zkey_dwithin(t.at, q.at, lost())",
        "t.at <-> q.at < lost()",
        "zkey_dwithin(t.at, q.at, 9) AND t.tenant = lost()::int",
        "zkey_dwithin(t.at, q.at, 9) AND t.tenant = ANY (ARRAY[q.tenant, lost()::int])",
        "zkey_dwithin(t.at, q.at, lost()) OR t.id = q.id",
    ],
)
def test_a_users_error_passes_unchanged_while_a_join_is_planned(db, condition):
    crowd(db, 3000)
    db.execute(
        """CREATE INDEX ON t (at); CREATE INDEX ON t (tenant, at); CREATE SEQUENCE calls;
           CREATE FUNCTION lost() RETURNS float8 STABLE LANGUAGE plpgsql AS $$ BEGIN
               IF nextval('calls') >= current_setting('test.failing_call')::int THEN
                   RAISE 'lost' USING ERRCODE = 'AB123', COLUMN = 'c';
               END IF;
               RETURN 1;
           END $$"""
    )
    sql = f"EXPLAIN SELECT FROM q JOIN t ON {condition}"
    db.execute(f"SET test.failing_call = 1000; {sql}")
    calls = value(db, "SELECT last_value FROM calls WHERE is_called")
    # Each call comes by another route through the planner.
    for failing in range(1, calls + 1):
        db.execute(f"SET test.failing_call = {failing}; ALTER SEQUENCE calls RESTART")
        raised = error(db, sql)
        assert (raised.sqlstate, raised.column_name) == ("AB123", "c"), failing


def test_errors_can_be_caught_again_and_again(db):
    db.execute(
        """DO $$ DECLARE place text; BEGIN FOR i IN 1..50 LOOP
               BEGIN PERFORM zkey(0, 90 + i); ASSERT false;
               EXCEPTION WHEN numeric_value_out_of_range THEN
                   GET STACKED DIAGNOSTICS place = PG_EXCEPTION_CONTEXT;
                   ASSERT SQLERRM = format('latitude %s.0 is out of range', 90 + i);
                   ASSERT (SELECT count(*) FROM regexp_matches(place, 'at PERFORM', 'g')) = 1;
               END;
           END LOOP; END $$"""
    )
    assert error(db, "SELECT 1 / 0").sqlstate == "22012"
