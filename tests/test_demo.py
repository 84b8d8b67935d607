"""`make demo` shows both ways in."""

import re

from harness import DEV
from tests.support import need, rows


def run(server, db, *names):
    script = f"\\cd '{DEV}/demo'\n" + "".join(f"\\i {name}\n" for name in names)
    db.execute("DROP EXTENSION geoprefix")
    return server.psql("-f", "-", dbname=db.info.dbname, stdin=script)


def test_the_tour_finds_places_with_the_index(server, db):
    printed = run(server, db, "load.sql", "tour.sql")
    assert all(text in printed for text in ("Kreuzberg", "Yokohama", "GeoprefixScan"))


def test_the_postgis_query_is_timed_before_and_after_the_index(server, db):
    need(db, "postgis")
    db.execute("DROP EXTENSION postgis")
    before, after, _ = re.split(r"Time: .*", run(server, db, "load.sql", "postgis.sql"))
    assert before.split() == after.split() != []

    [prepare] = re.findall(r"(?s)PREPARE .*?;", (DEV / "demo/postgis.sql").read_text())
    db.execute(f"SET jit = off; {prepare}")
    assert "cities_zkey_postgis_idx" in str(rows(db, "EXPLAIN EXECUTE loneliest"))
