"""Asks amcheck about every table and index of the public schema."""

from harness.client import Connection
from tests.support import rows

RELATIONS = """SELECT {} FROM pg_class c JOIN pg_am am ON am.oid = relam
               WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')
                 AND amname = %s"""


def assert_intact(conn: Connection) -> None:
    conn.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
    assert not rows(conn, RELATIONS.format("verify_heapam(c.oid)"), ["heap"])
    check = "bt_index_parent_check(c.oid, heapallindexed => true, rootdescend => true)"
    assert rows(conn, RELATIONS.format(check), ["btree"])
    if conn.info.server_version >= 180000:
        conn.execute(RELATIONS.format("gin_index_check(c.oid)"), ["gin"])
