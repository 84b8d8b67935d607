"""What docs/drivers.md says of psycopg, asyncpg and indexes, for each of the five types."""

import asyncio
import csv
import io
import re

import asyncpg
import pytest
from psycopg.types import TypeInfo

from tests import orms
from tests.clients import SCAN, url
from tests.orms import VALUES
from tests.support import FORCED, error, plan, points, rows, settings, value

ROW = tuple(VALUES.values())


@pytest.fixture
def table(db):
    db.execute(f"CREATE TABLE t ({', '.join(f'{kind} {kind}' for kind in VALUES)})")


def with_asyncpg(server, db, work):
    async def main():
        conn = await asyncpg.connect(url(server, db.info.dbname))
        try:
            return await work(conn)
        finally:
            await conn.close()

    return asyncio.run(main())


def test_psycopg_writes_and_reads_text(db, table):
    insert = "INSERT INTO t VALUES (%s, %s, %s, %s, %s)"
    db.execute(insert, ROW)
    db.cursor().executemany(insert, [ROW, ROW])
    with db.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write_row(ROW)
    assert rows(db, "TABLE t") == [ROW] * 4
    assert {type(form) for form in db.execute("TABLE t", binary=True).fetchone()} == {bytes}


@pytest.mark.parametrize("kind", VALUES)
def test_psycopg_reads_an_array_as_a_list_once_its_type_is_registered(db, kind):
    sql, both = f"SELECT %s::{kind}[]", [VALUES[kind]] * 2
    assert isinstance(value(db, sql, [both]), str)
    TypeInfo.fetch(db, kind).register(db)
    assert value(db, sql, [both]) == both


def test_asyncpg_writes_and_reads_text(server, db, table):
    async def work(conn):
        insert = "INSERT INTO t VALUES ($1, $2, $3, $4, $5)"
        await conn.execute(insert, *ROW)
        await conn.executemany(insert, [ROW, ROW])
        text = io.StringIO()
        csv.writer(text).writerow(ROW)
        await conn.copy_to_table("t", source=io.BytesIO(text.getvalue().encode()), format="csv")
        for kind, sample in VALUES.items():
            assert await conn.fetchval(f"SELECT $1::{kind}[]", [sample] * 2) == [sample] * 2
        return await conn.fetch("TABLE t")

    assert list(map(tuple, with_asyncpg(server, db, work))) == [ROW] * 4


def test_asyncpg_cannot_copy_records(server, db, table):
    async def work(conn):
        for kind, sample in VALUES.items():
            with pytest.raises(asyncpg.InternalClientError, match=f"no binary format .* {kind}"):
                await conn.copy_records_to_table("t", records=[(sample,)], columns=[kind])

    with_asyncpg(server, db, work)


def test_asyncpg_copies_numbers_to_a_generated_key_and_searches_its_index(server, db):
    db.execute(
        "CREATE TABLE t (id serial, lon float8, lat float8,"
        " at zkey GENERATED ALWAYS AS (zkey(lon, lat)) STORED); CREATE INDEX ON t (at)"
    )
    notices = []

    async def work(conn):
        await conn.copy_records_to_table("t", records=points(2000), columns=["lon", "lat"])
        await conn.execute(
            "ANALYZE t; LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;"
            " SET auto_explain.log_level = notice; SET enable_seqscan = off;"
            " SET plan_cache_mode = force_generic_plan"
        )
        conn.add_log_listener(lambda _, notice: notices.append(notice.message))
        sql = "SELECT id FROM t WHERE zkey_dwithin(at, $1, $2) ORDER BY id"
        return await conn.fetch(sql, orms.HERE, 5000)

    found = list(map(tuple, with_asyncpg(server, db, work)))
    sql = f"SELECT id FROM t WHERE at <-> '{orms.HERE}' <= 5000 ORDER BY id"
    assert found == orms.full_scan(db, sql) != []
    assert re.search(SCAN, "".join(notices)), notices


@pytest.mark.parametrize("column", ["zcircle(at, 1000)", "zcircle_polygon(zcircle(at, 1000), 4)"])
def test_a_btree_does_not_serve_a_search_of_shapes_or_circles(db, column):
    db.execute(
        f"CREATE TABLE t AS SELECT n, {column} AS region"
        " FROM generate_series(1, 500) n, zkey(n / 10.0, 50) at"
    )
    for method, served in (("btree", False), ("gist", True)):
        db.execute(f"CREATE INDEX ON t USING {method} (region); ANALYZE t")
        with settings(db, FORCED):
            nodes = plan(db, "SELECT n FROM t WHERE region @> zkey(10, 50)")
        assert any("Index Cond" in node for node in nodes) == served


def test_a_btree_refuses_a_large_shape(db):
    db.execute("CREATE TABLE t (shape zshape); CREATE INDEX ON t (shape)")
    insert = "INSERT INTO t VALUES (zcircle_polygon(zcircle(zkey(13.4, 52.5), 5000), %s))"
    db.execute(insert, [100])
    assert error(db, insert, [300]).message_primary.startswith("index row size")


@pytest.mark.parametrize("heading", ["psycopg 3", "asyncpg"])
def test_the_manual(server, db, heading):
    db.execute("CREATE TABLE depots (name text, at zkey, reach zcircle)")
    orms.check_session(heading, conn=db, url=url(server, db.info.dbname))


def test_the_manual_quotes_the_samples():
    samples = [path.read_text() for path in orms.EXAMPLES.glob("**/*.*") if path.suffix != ".pyc"]
    quotes = re.findall(r"(?ms)^```(?:python|js)\n(.*?)^```", orms.PAGE.read_text(encoding="utf-8"))
    assert quotes
    for quote in quotes:
        assert any(quote in sample for sample in samples), quote
