"""Rows and indexes come through every way of copying a database."""

import pytest

from harness import build, client, versions
from harness.server import Server
from tests import estate, gist
from tests.integrity import assert_intact
from tests.support import value, wait_until


@pytest.fixture
def original(db):
    estate.create(db)
    return db


@pytest.fixture
def blank(server, db):
    """A database without the extension."""
    name = f"{db.info.dbname}_blank"
    db.execute(f"CREATE DATABASE {name} TEMPLATE template0")
    with client.connect(server, name) as conn:
        yield conn
    db.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("form", ["plain", "inserts", "parallel"])
def test_dump_and_restore(server, original, blank, form):
    source, target = original.info.dbname, blank.info.dbname
    if form == "parallel":
        archive = server.socket_dir / f"{source}.dump"
        server.run("pg_dump", "--format=custom", "--file", archive, source)
        server.run("pg_restore", "--exit-on-error", "--jobs=2", "--dbname", target, archive)
    else:
        options = ["--rows-per-insert=500"] if form == "inserts" else []
        server.psql(dbname=target, stdin=server.run("pg_dump", *options, source))
    expected = estate.answers(original)
    assert estate.answers(blank) == expected
    for command in ("REINDEX SCHEMA public", "REINDEX SCHEMA CONCURRENTLY public", "VACUUM FULL t"):
        blank.execute(command)
    assert estate.answers(blank) == expected
    for conn in (original, blank):
        estate.change(conn)
    assert estate.answers(blank) == estate.answers(original)
    assert_intact(blank)


def test_dump_and_restore_of_gist_indexes(server, db, blank):
    db.execute("CREATE SCHEMA geo; DROP EXTENSION geoprefix; CREATE EXTENSION geoprefix SCHEMA geo")
    for conn in (db, blank):
        conn.execute("SET search_path = public, geo")
    gist.load_zones(db, 600)
    gist.load_reaches(db, 600)
    server.psql(dbname=blank.info.dbname, stdin=server.run("pg_dump", db.info.dbname))
    for sql in (
        "SELECT id FROM zones WHERE shape && zbox(175, 85, 185, 87)",
        "SELECT id FROM zones WHERE zshape_dwithin(shape, '(0,0)', 1e5)",
        "SELECT shape <-> '(9,50)' FROM zones ORDER BY 1 LIMIT 20",
        "SELECT id FROM reaches WHERE zcircle(at, meters) @> zkey(0, 0)",
    ):
        assert gist.assert_gist(blank, sql) == gist.assert_gist(db, sql) != []


@pytest.mark.parametrize("form", ["text", "csv", "binary"])
def test_copy(original, form):
    expected = estate.answers(original)
    stored = """SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = %s::regclass AND attnum > 0 AND attgenerated = ''"""
    for table in estate.TABLES:
        query = f"SELECT {value(original, stored, [table])} FROM {table}"
        with original.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT {form})") as copy:
            data = b"".join(copy)
        original.execute(f"TRUNCATE {table}")
        with original.cursor().copy(f"COPY {table} FROM STDIN (FORMAT {form})") as copy:
            copy.write(data)
    assert estate.answers(original) == expected
    assert_intact(original)


def test_a_streaming_replica_follows_and_takes_over(server, db):
    with Server.standby_of(server) as standby, client.connect(standby, db.info.dbname) as replica:

        def assert_follows():
            # Only a commit makes the primary flush what VACUUM wrote.
            db.execute("CREATE TEMP TABLE flushed (); DROP TABLE flushed")
            written = value(db, "SELECT pg_current_wal_lsn()")
            wait_until(lambda: value(replica, "SELECT pg_last_wal_replay_lsn() >= %s", [written]))
            assert estate.answers(replica) == estate.answers(db)

        estate.create(db)
        assert_follows()
        estate.change(db)
        assert_follows()
        db.execute(f"VACUUM {', '.join(estate.TABLES)}")
        db.execute("REINDEX TABLE CONCURRENTLY legacy")
        assert_follows()
        assert value(replica, "SELECT pg_promote()")
        for conn in (db, replica):
            estate.change(conn)
        assert estate.answers(replica) == estate.answers(db)
        assert_intact(replica)


def test_pg_upgrade_from_14_keeps_the_indexes(server):
    if server.installation.version != 18:
        pytest.skip("runs with the tests of PostgreSQL 18")
    oldest = versions.find(14)
    build.install_extension(oldest)
    index_files = """SELECT array_agg(md5(pg_read_binary_file(pg_relation_filepath(oid))) ORDER BY
                                      relname)
                     FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'i'"""
    with (
        Server(oldest, server.settings) as old,
        Server(server.installation, server.settings) as new,
    ):
        with client.connect(old) as conn:
            estate.create(conn)
            estate.change(conn)
            expected = estate.answers(conn)
            conn.execute("CHECKPOINT")
            files = value(conn, index_files)
        old.stop()
        new.stop()
        # The clusters must agree, and only 18 has checksums by default.
        new.run("pg_checksums", "--disable", "--no-sync")
        source = ("--old-bindir", oldest.bindir, "--old-datadir", old.data_dir)
        new.run("pg_upgrade", *source, "--new-datadir", new.data_dir, "--no-sync")
        new.start()
        with client.connect(new) as conn:
            assert value(conn, index_files) == files
            assert estate.answers(conn) == expected
            assert_intact(conn)
            estate.change(conn)
            conn.execute("VACUUM ANALYZE")
            assert estate.answers(conn) != expected
            assert_intact(conn)
