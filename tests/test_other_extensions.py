"""A table that another extension stores or scans in its own way gets no path of ours."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import build
from tests.support import UNINDEXED, crowd, rows, settings

NEAR = "zkey_dwithin(at, zkey(13.9, 52.9), 3000)"
# Each statement, and what its plan has if geoprefix serves it.
READS = {
    f"SELECT id FROM t WHERE {NEAR}": "GeoprefixScan",
    "SELECT id FROM t ORDER BY at <-> zkey(13.9, 52.9), id LIMIT 5": "GeoprefixScan",
    f"SELECT count(*) FROM t WHERE {NEAR}": "Aggregates From Index",
    f"SELECT id FROM t WHERE {NEAR} OR id = 17": "Bitmap Index Scan on t_at",
}
WRITES = {
    f"DELETE FROM t WHERE {NEAR} RETURNING id": "GeoprefixScan",
    f"UPDATE t SET tenant = 0 WHERE {NEAR} RETURNING id": "GeoprefixScan",
}


@pytest.fixture(scope="module")
def stand_in(server):
    """The path of the library that `cases/stand_in.c` makes."""
    installation, library = server.installation, server.socket_dir / "stand_in.so"
    headers = [f"-I{installation.directory(d)}" for d in ("includedir-server", "includedir")]
    source = Path(__file__).parent / "cases" / "stand_in.c"
    command = ["gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", *headers, "-o", library, source]
    subprocess.run(command, env=os.environ | build.cargo_env(installation), check=True)
    library.chmod(0o755)
    return library


@pytest.fixture(params=["loaded first", "loaded last"])
def beside(request, db, connect, stand_in):
    """A new connection with both libraries loaded."""
    crowd(db)
    db.execute("CREATE INDEX t_at ON t (at)")
    conn, libraries = connect(), [stand_in, "geoprefix"]
    for library in libraries if request.param == "loaded first" else reversed(libraries):
        conn.execute(f"LOAD '{library}'")
    return conn


def served(conn, statements):
    """The statements that geoprefix serves. All must give a full scan's rows."""
    found = set()
    for sql, sign in statements.items():
        with settings(conn, UNINDEXED):
            expected = sorted(rows(conn, sql))
        with settings(conn, {"jit": "off"}):
            if sign in str(rows(conn, f"EXPLAIN {sql}")):
                found.add(sql)
            assert sorted(rows(conn, sql)) == expected != [], sql
    return found


@pytest.mark.parametrize("mode", ["paths", "table", "index"])
def test_a_table_that_is_not_stock_is_left_alone(beside, mode):
    assert served(beside, READS | WRITES) == {*READS, *WRITES}
    beside.execute(f"SET stand_in.mode = '{mode}'")
    assert served(beside, READS | WRITES) == set()


def test_a_table_that_another_extension_claims_is_only_read(beside):
    beside.execute("SET stand_in.mode = 'claim'")
    assert served(beside, READS | WRITES) == set(READS)
