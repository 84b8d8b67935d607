"""Overlays, repairs, buffers and distances of real shapes, timed inside the server."""

from bench import database, in_server, layers
from bench.context import CACHE, Bench
from bench.database import Connection
from bench.in_server import Peer, Query, Work
from bench.results import Table
from bench.systems import GEOGRAPHY
from bench.workloads import COUNTRIES, URBAN_AREAS
from harness.system import say

LAYERS = {"lands": COUNTRIES, "towns": URBAN_AREAS}
FEW, MANY = 1_000, 100_000  # vertices of a zone
# The tables that the works read, each with the column `n` and its shapes' two forms.
DERIVED = {
    "moved_lands": """SELECT n, ST_Translate(geom, 0.013, 0.007) AS geom FROM lands
                      WHERE n % 4 = 0 AND ST_XMax(geom) < 179""",
    # Rounding makes rings touch and cross, as it does in a careless export.
    "broken_lands": """SELECT n, rounded AS geom FROM lands, ST_SnapToGrid(geom, 0.02) rounded
                       WHERE ST_NPoints(geom) < 5000 AND NOT ST_IsValid(rounded)""",
    # Wavy rings around northern India, and straight trips of 200 km across their border.
    "rings": f"""
        SELECT n, ST_SetSRID(ST_MakePolygon(ST_MakeLine(
            ST_Point(79 + r * cosd(angle), 26 + r * sind(angle)) ORDER BY i)), 4326) AS geom
        FROM unnest(ARRAY[{FEW}, {MANY}]) n, generate_series(0, n) i,
             LATERAL (SELECT i % n * 360.0::float8 / n AS angle) a,
             LATERAL (SELECT 5 + sind(20 * angle) / 2 AS r) r
        GROUP BY n""",
    "crossings": """
        SELECT n, ST_Segmentize(ST_MakeLine(
            ST_Point(79 + 4 * cosd(n * 7), 26 + 4 * sind(n * 7), 4326),
            ST_Point(79 + 6 * cosd(n * 7), 26 + 6 * sind(n * 7), 4326)), 0.04) AS geom
        FROM generate_series(0, 49) n""",
}
PAIRS = {
    "towns_in_lands": ("towns", "lands", "ST_Intersects(a.geom, b.geom)", 200),
    "lands_in_lands": ("moved_lands", "lands", "ST_Intersects(a.geom, b.geom)", 60),
    "near_towns": ("towns", "towns", "a.n < b.n AND ST_DWithin(a.geom, b.geom, 2)", 1_000),
    "near_lands": ("lands", "lands", "a.n < b.n AND a.geom && b.geom AND a.n % 4 = 0", 60),
}
ONCE = "(SELECT 0 AS n)"


def run(bench: Bench) -> list[Table]:
    with bench.connect() as conn:
        database.ensure_extensions(conn, [GEOGRAPHY])
        database.configure(conn, client_min_messages="warning")
        sources = _load(bench, conn)
        outcomes = []
        for work in _works():
            say(f"Checking and timing: {work.title}")
            outcomes += in_server.compare(conn, work, bench.effort)
    note = (
        "Times are for all of a work's shapes or pairs. A row agrees if its size or distance"
        " is close to the peer's: within a millionth for overlays, and 2% for repairs and where"
        " the peer projects or follows great circles. Beside geoprefix's own smaller zone, a"
        f" ratio under 1 is expected. {sources}"
    )
    return [in_server.table("Zones", outcomes, note)]


def _load(bench: Bench, conn: Connection) -> str:
    def make(table: str, rows: str, *parameters: object) -> None:
        conn.execute(
            f"""DROP TABLE IF EXISTS {table};
                CREATE TABLE {table} (n int PRIMARY KEY, geom geometry, shape zshape);
                ALTER TABLE {table} ALTER geom SET STORAGE external"""
        )
        insert = f"INSERT INTO {table} SELECT n, geom, zshape_from_postgis(geom) FROM ({rows}) rows"
        conn.execute(insert, parameters or None)
        for column in ("geom", "shape"):
            conn.execute(f"CREATE INDEX {table}_{column} ON {table} USING gist ({column})")
        conn.execute(f"VACUUM (FREEZE, ANALYZE) {table}")

    sources = []
    for table, name in LAYERS.items():
        layer = layers.load(conn, name, bench.data, CACHE, bench.places)
        rows = """SELECT n - 1 AS n, geom FROM unnest(%s::text[]) WITH ORDINALITY AS t (geojson, n),
                  ST_GeomFromGeoJSON(geojson) geom WHERE ST_IsValid(geom)"""
        make(table, rows, layer.geometries)
        sources.append(f"Layer {name}: {layer.source}.")
    for table, rows in DERIVED.items():
        make(table, rows)
    for table, (first, second, condition, count) in PAIRS.items():
        conn.execute(
            f"""DROP TABLE IF EXISTS {table};
                CREATE TABLE {table} AS
                SELECT row_number() OVER (ORDER BY hashint4(a.n * 9999 + b.n)) - 1 AS n,
                       a.n AS a, b.n AS b
                FROM {first} a JOIN {second} b ON {condition} ORDER BY 1 LIMIT {count}"""
        )
    return " ".join(sources)


def _works() -> list[Work]:
    def pairs(name: str) -> tuple[str, str]:
        first, second, _, _ = PAIRS[name]
        return name, f"{first} a, {second} b WHERE a.n = c.a AND b.n = c.b"

    def each(table: str, count: int) -> tuple[str, str]:
        numbered = f"SELECT row_number() OVER (ORDER BY hashint4(n)) - 1 AS n, n AS a FROM {table}"
        return f"({numbered} ORDER BY 1 LIMIT {count})", f"{table} a WHERE a.n = c.a"

    intersection = ("zshape_intersection(a.shape, b.shape)", "ST_Intersection(a.geom, b.geom)")
    union = ("zshape_union(shape)", "ST_Union(geom)")
    repair = ("zshape_make_valid(a.shape)", "ST_MakeValid(a.geom, 'method=structure')")
    buffer = ("zshape_buffer(a.shape, 500)", "ST_Buffer(a.geom::geography, 500)::geometry")
    separation = (
        "zshape_separation(a.shape, b.shape)",
        "ST_Distance(a.geom::geography, b.geom::geography)",
    )
    return [
        _made("urban areas within countries", *pairs("towns_in_lands"), *intersection, 1e-6),
        _made("countries within moved countries", *pairs("lands_in_lands"), *intersection, 1e-6),
        _made("the union of all urban areas", ONCE, "towns", *union, 1e-6),
        _made("the union of all countries", ONCE, "lands", *union, 1e-6),
        _made("repair rounded countries", *each("broken_lands", 60), *repair, 0.02),
        _related("overlaps", "moved_lands"),
        _related("touches", "lands"),
        _made("500 m round urban areas", *each("towns", 300), *buffer, 0.02, "geography"),
        _measured("distances between urban areas", *pairs("near_towns"), *separation),
        _measured("distances between countries", *pairs("near_lands"), *separation),
        _trips(),
    ]


def _agreeing(title: str, centres: str, source: str, ours: str, check: str, peer: Peer) -> Work:
    """The check is a column that the timed statement doesn't use, and so doesn't compute."""
    sql = f"SELECT {check} AS id, {ours} AS made FROM {source}"
    return Work(title, centres, Query("geoprefix", sql, "", "count(made)"), [peer], whole=True)


def _peer(system: str, made: str, source: str, target: float) -> Peer:
    query = Query(system, f"SELECT {made} AS made FROM {source}", "", "count(made)")
    return Peer(query, target, oracle="SELECT true AS id", once=True)


def _close(ours: str, theirs: str, share: float, slack: float) -> str:
    """SQL for whether two numbers agree, which evaluates each only once."""
    return f"abs(ln(({ours} + {slack}) / ({theirs} + {slack}))) < {share}"


def _made(
    title: str,
    centres: str,
    source: str,
    ours: str,
    theirs: str,
    share: float,
    system: str = "geometry",
) -> Work:
    check = _close(
        f"ST_Area(ST_GeomFromWKB(zshape_wkb({ours})))", f"ST_Area({theirs})", share, 1e-4
    )
    return _agreeing(title, centres, source, ours, check, _peer(system, theirs, source, 1))


def _measured(title: str, centres: str, source: str, ours: str, theirs: str) -> Work:
    check = _close(ours, theirs, 0.02, 5_000)
    return _agreeing(title, centres, source, ours, check, _peer("geography", theirs, source, 5))


def _related(test: str, table: str) -> Work:
    pairs = f"SELECT a.n * 9999 + b.n AS id FROM {table} a, lands b WHERE a.n < b.n AND a.n % 4 = 0"
    ours = Query("geoprefix", f"{pairs} AND zshape_{test}(a.shape, b.shape)", "")
    theirs = Query("geometry", f"{pairs} AND ST_{test}(a.geom, b.geom)", "")
    return Work(f"zshape_{test} of countries", ONCE, ours, [Peer(theirs, 1, once=True)], whole=True)


def _trips() -> Work:
    def source(vertices: int) -> str:
        return f"crossings a, rings b WHERE a.n = c.n AND b.n = {vertices}"

    ours = "zshape_length(zshape_intersection(a.shape, b.shape))"
    theirs = "ST_Length(ST_Intersection(a.geom, b.geom)::geography)"
    query = Query(
        "geoprefix",
        f"SELECT {_close(ours, theirs, 1e-6, 1)} AS id, {ours} AS made FROM {source(MANY)}",
        "",
        "count(made)",
    )
    smaller = Query(
        f"{FEW:,} vertices", f"SELECT {ours} AS made FROM {source(FEW)}", "", "count(made)"
    )
    peers = [Peer(smaller, 0.5, exact=False), _peer("geometry", theirs, source(MANY), 1)]
    return Work(
        f"trips' lengths in a zone of {MANY:,} vertices", "crossings", query, peers, whole=True
    )
