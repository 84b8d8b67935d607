"""Drivers and an ORM get a full scan's rows from the index, with parameters, prepared or not.

auto_explain sends each client the plan of the very execution whose rows are compared.
"""

import json
import re
import struct
from dataclasses import dataclass

import psycopg
import pytest
import sqlalchemy as sa
from psycopg.adapt import Dumper
from psycopg.pq import Format
from sqlalchemy import orm

from harness import ROOT, client
from tests.clients import OPTIONS, SCAN, node_connection, run_node
from tests.support import UNINDEXED, rows, settings, value

# The server weighs a generic plan from the sixth execution on.
EXECUTIONS = 8
COLUMNS = {"zkey": "at", "zcell": "cell", "zbox": "box", "zshape": "shape", "zcircle": "reach"}
PLAN_MODES = ("auto", "force_generic_plan")
GENERIC_PLANS = "SELECT min(generic_plans)::int FROM pg_prepared_statements"

GIN = r"Bitmap Index Scan on t_shape_idx .*\n *Index Cond"
GIST = r"Index Scan (on|using) t_reach_idx .*\n *Index Cond"
BTREE = r"Index.* t_(at|cell|box)_idx .*\n *Index Cond"
# Left operand, operator, right operand, the operator's function, and what must be in the plan.
OPERATORS = (
    ("at", "<@", "$1::zbox", "zkey_within", SCAN),
    ("at", "<@", "$1::zcell", "zkey_within", SCAN),
    ("at", "<@", "$1::zshape", "zkey_within", SCAN),
    ("$1::zbox", "@>", "at", "zbox_covers", SCAN),
    ("$1::zcell", "@>", "at", "zcell_covers", SCAN),
    ("$1::zshape", "@>", "at", "zshape_covers", SCAN),
    ("at", "<@", "$1::zcircle", "zkey_within", SCAN),
    ("$1::zcircle", "@>", "at", "zcircle_covers", SCAN),
    ("reach", "@>", "$1::zkey", "zcircle_covers", GIST),
    ("reach", "&&", "$1::zbox", "zcircle_intersects", GIST),
    ("shape", "@>", "$1::zkey", "zshape_covers", GIN),
    ("shape", "@>", "$1::zshape", "zshape_covers", GIN),
    ("shape", "<@", "$1::zshape", "zshape_within", GIN),
    ("shape", "&&", "$1::zshape", "zshape_intersects", GIN),
    ("shape", "@>", "$1::zbox", "zshape_covers", GIN),
    ("shape", "<@", "$1::zbox", "zshape_within", GIN),
    ("shape", "&&", "$1::zbox", "zshape_intersects", GIN),
    ("$1::zkey", "<@", "shape", "zkey_within", GIN),
    ("$1::zbox", "<@", "shape", "zbox_within", GIN),
    ("$1::zbox", "@>", "shape", "zbox_covers", GIN),
    ("$1::zbox", "&&", "shape", "zbox_intersects", GIN),
)
CLAUSES = {
    "WHERE zkey_dwithin(at, $1::zkey, $2) ORDER BY id": SCAN,
    "WHERE at <-> $1::zkey < $2 ORDER BY id": SCAN,
    "WHERE zkey_distance(at, $1::zkey) < $2 ORDER BY id": SCAN,
    "ORDER BY at <-> $1::zkey, id LIMIT 5": SCAN,
    "ORDER BY zkey_distance(at, $1::zkey), id LIMIT 5": SCAN,
    **{f"WHERE {a} {op} {b} ORDER BY id": node for a, op, b, _, node in OPERATORS},
    **{f"WHERE {name}({a}, {b}) ORDER BY id": node for a, _, b, name, node in OPERATORS},
    **{f"WHERE {COLUMNS[t]} = $1::{t} ORDER BY id": BTREE for t in ("zkey", "zcell", "zbox")},
}


@dataclass(frozen=True)
class Execution:
    sql: str
    type: str
    """Of the first parameter."""
    params: list[str | float]
    node: str
    expected: list[tuple[object, ...]]

    def check(self, found, notices, expected=None):
        assert list(map(tuple, found)) == (expected or self.expected), (self.sql, self.params)
        assert re.search(self.node, notices[-1]), notices[-1]
        notices.clear()


@pytest.fixture(scope="module")
def places(server):
    """One database for the module, whose tests only read it."""
    server.psql("CREATE DATABASE clients")
    with client.connect(server, "clients") as conn:
        conn.execute(
            """
            SELECT setseed(0.5);
            CREATE TABLE shops AS
            SELECT id, 13 + random() AS lon, 52 + random() AS lat FROM generate_series(1, 2000) id;
            CREATE TABLE t AS
            SELECT id, at, cell, cell::zbox AS box, cell::zshape AS shape,
                   zcircle(at, id) AS reach
            FROM shops, zkey(lon, lat) at, zcell(at, 24 + id % 8) cell;
            CREATE INDEX ON t (at);
            CREATE INDEX ON t (cell);
            CREATE INDEX ON t (box);
            CREATE INDEX ON t USING gin (shape);
            CREATE INDEX ON t USING gist (reach);
            ANALYZE t;
            """
        )
        yield conn
    server.psql("DROP DATABASE clients WITH (FORCE)")


@pytest.fixture(scope="module")
def executions(places):
    """Each statement with several rows' values as parameters, and what a full scan answers."""
    found = []
    with settings(places, UNINDEXED):
        for clause, node in CLAUSES.items():
            [kind] = re.findall(r"\$1::(\w+)", clause)
            sql = f"SELECT id, {', '.join(COLUMNS.values())} FROM t {clause}"
            samples = rows(places, f"SELECT {COLUMNS[kind]} FROM t ORDER BY id LIMIT {EXECUTIONS}")
            for number, (sample,) in enumerate(samples, 1):
                params = [sample, 500.5 * number] if "$2" in sql else [sample]
                expected = psycopg.RawCursor(places).execute(sql, params).fetchall()
                assert expected, sql
                found.append(Execution(sql, kind, params, node, expected))
    return found


def explaining(server, notices):
    conn = psycopg.connect(server.dsn("clients"), options=OPTIONS, autocommit=True)
    conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    return conn


def binary_wrapper(conn, name):
    """A subclass of bytes that `conn` sends as the binary form of a type."""
    wrapper = type(name, (bytes,), {})

    class Verbatim(Dumper):
        format = Format.BINARY
        oid = value(conn, "SELECT %s::regtype::oid", [name])

        def dump(self, obj):
            return bytes(obj)

    conn.adapters.register_dumper(wrapper, Verbatim)
    return wrapper


@pytest.mark.parametrize("mode", PLAN_MODES)
@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_psycopg(server, places, executions, binary, mode):
    sends = ", ".join(f"{kind}_send({column})" for kind, column in COLUMNS.items())
    sent = {row[0]: row for row in rows(places, f"SELECT id, {sends} FROM t")}
    notices = []
    with explaining(server, notices) as conn:
        conn.execute(f"SET plan_cache_mode = {mode}")
        wrappers = {kind: binary_wrapper(conn, kind) for kind in COLUMNS}
        for run in executions:
            first, *rest = run.params
            expected = None
            if binary:
                form = value(places, f"SELECT {run.type}_send(%s)", [first])
                first = wrappers[run.type](form)
                expected = [sent[row[0]] for row in run.expected]
            cursor = psycopg.RawCursor(conn)
            cursor.execute(run.sql, [first, *rest], prepare=True, binary=binary)
            run.check(cursor.fetchall(), notices, expected)
        assert mode == "auto" or value(conn, GENERIC_PLANS) == EXECUTIONS


def test_the_binary_form_of_a_key_is_a_bigint(places):
    sql = "SELECT at, at::bigint FROM t"
    for form, number in places.execute(sql, binary=True):
        assert form == struct.pack(">q", number)


def test_an_untyped_parameter_is_a_key_beside_a_distance_and_a_shape_beside_within(places):
    triangle = {"type": "Polygon", "coordinates": [[[13, 52], [14, 52], [13, 53], [13, 52]]]}
    for clause, kind, param in (
        ("at <-> %s{} < 5000", "zkey", "(13.4,52.5)"),
        ("zkey_dwithin(at, %s{}, 5000)", "zkey", "(13.4,52.5)"),
        ("at <@ %s{}", "zshape", json.dumps(triangle)),
        ("zkey_within(at, %s{})", "zshape", "POLYGON((13 52,14 52,13 53,13 52))"),
    ):
        sql = f"SELECT count(*) FROM t WHERE {clause}"
        typed = value(places, sql.format(f"::{kind}"), [param])
        assert value(places, sql.format(""), [param]) == typed > 0


@pytest.mark.parametrize("mode", ["unnamed", *PLAN_MODES])
def test_node_postgres(server, executions, mode):
    # node-postgres prepares the statements that have a name.
    names = {} if mode == "unnamed" else {run.sql: f"s{i}" for i, run in enumerate(executions)}
    queries = [{"name": names.get(r.sql), "text": r.sql, "values": r.params} for r in executions]
    options = f"{OPTIONS} -c plan_cache_mode={mode if names else 'auto'}"
    request = {
        "connection": node_connection(server, "clients") | {"options": options},
        "queries": [*queries, {"text": GENERIC_PLANS}],
    }
    printed = run_node(ROOT / "tests/node/run.js", stdin=json.dumps(request))
    *results, generic = json.loads(printed)
    for run, result in zip(executions, results, strict=True):
        run.check(result["rows"], result["notices"])
    assert mode != "force_generic_plan" or generic["rows"] == [[EXECUTIONS]]


class Base(orm.DeclarativeBase):
    pass


class Cafe(Base):
    __tablename__ = "cafes"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    lon: orm.Mapped[float]
    lat: orm.Mapped[float]


AT = sa.func.zkey(Cafe.lon, Cafe.lat)
sa.Index("cafes_at", AT)


def orm_queries(lon, lat):
    f, ids = sa.func, sa.select(Cafe.id)
    center, box = f.zkey(lon, lat), f.zbox(lon, lat, lon + 0.1, lat + 0.1)
    triangle = f"POLYGON(({lon} {lat},{lon + 0.2} {lat},{lon} {lat + 0.2},{lon} {lat}))"
    for condition in (
        f.zkey_dwithin(AT, center, 5000),
        f.zkey_distance(AT, center) < 5000,
        f.zkey_within(AT, box),
        f.zkey_within(AT, f.zcell(center, 22)),
        f.zkey_within(AT, f.zshape(triangle)),
        f.zbox_covers(box, AT),
        AT.bool_op("<@")(box),
    ):
        yield ids.where(condition).order_by(Cafe.id)
    for meters in (f.zkey_distance(AT, center), AT.op("<->", return_type=sa.Float)(center)):
        yield ids.add_columns(meters).order_by(meters, Cafe.id).limit(5)


@pytest.mark.parametrize("mode", PLAN_MODES)
def test_sqlalchemy_with_two_number_columns(server, places, mode):
    notices = []
    with explaining(server, notices) as conn:
        conn.autocommit = False
        # The session's transaction is never committed, which leaves the database as it was.
        engine = sa.create_engine("postgresql+psycopg://", creator=lambda: conn)
        with orm.Session(engine) as session:
            Base.metadata.create_all(session.connection())
            shops = rows(places, "SELECT id, lon, lat FROM shops")
            session.add_all(Cafe(id=number, lon=lon, lat=lat) for number, lon, lat in shops)
            session.flush()
            conn.execute(f"ANALYZE cafes; SET plan_cache_mode = {mode}")
            # psycopg itself waits five executions before it prepares.
            queries = [q for _, *at in shops[: 5 + EXECUTIONS] for q in orm_queries(*at)]
            with settings(conn, UNINDEXED):
                expected = [session.execute(query).all() for query in queries]
            assert "GeoprefixScan" not in str(notices)
            for query, wanted in zip(queries, expected, strict=True):
                assert session.execute(query).all() == wanted != []
                # Inside a transaction, a plan is sent only when the next statement starts.
                notices.clear()
                conn.execute("SHOW jit", prepare=False)
                assert re.search(SCAN, "".join(notices)), notices
            assert mode == "auto" or value(conn, GENERIC_PLANS) >= EXECUTIONS
