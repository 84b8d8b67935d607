"""The cookbook's searches and a delivery application's, beside PostGIS's best ordinary form."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Search:
    title: str
    ours: str  # fields: {lon}, {lat}, {day}, {meters} and {rows}
    peer: str
    # False where PostGIS answers a slightly different question: it orders on a sphere, has great
    # circles for edges, or groups on another grid.
    same_rows: bool = True
    bulk: bool = False  # reads much of a table, so one query is enough


KEY, GEOG = "zkey({lon}, {lat})", "ST_Point({lon}, {lat})::geography"
GEOM = "ST_Point({lon}, {lat}, 4326)"
# Rounded as the points are, or one on an edge could miss PostGIS's box by a rounding error.
BOUNDS = ", ".join(
    f"round(({edge})::numeric, 7)::float8"
    for edge in ("{lon} - 0.02", "{lat} - 0.01", "{lon} + 0.02", "{lat} + 0.01")
)
WIDE = "{lon} - 1.5, {lat} - 1, {lon} + 1.5, {lat} + 1"
ROUTE = "format('LINESTRING(%s %s, %s %s, 10 51)', {lon}, {lat}, {lon} + 0.05, {lat} + 0.02)"
DRAWN = (
    "format('POLYGON((%1$s %2$s, %3$s %2$s, %1$s %4$s, %1$s %2$s))',"
    " {lon}, {lat}, {lon} + 0.03, {lat} + 0.02)"
)
START = "timestamptz '2025-01-01 00:00Z' + {day} * interval '1 day'"

# Each word that starts with a dollar sign, as geoprefix and as PostGIS write it.
WORDS = {
    "$DWITHIN": ("zkey_dwithin", "ST_DWithin"),
    "$SHAPE_DWITHIN": ("zshape_dwithin", "ST_DWithin"),
    "$ME": (KEY, GEOG),
    "$WORK": ("zkey({lon} + 0.1, {lat})", "ST_Point({lon} + 0.1, {lat})::geography"),
    "$ABROAD": ("zkey({lon} - 80, {lat})", "ST_Point({lon} - 80, {lat})::geography"),
    "$COLUMNS": ("zkey(lon, lat)", "ST_Point(lon, lat)::geography"),
    "$ROUTE": (f"zshape({ROUTE})", f"{ROUTE}::geography"),
    "$IN_ZONE": ("o.at <@ z.shape", "ST_Intersects(z.shape, o.at)"),
    "$IN_VIEW": (f"at <@ zbox({BOUNDS})", f"ST_Intersects(at, ST_MakeEnvelope({BOUNDS}, 4326))"),
    "$IN_REGION": (f"at <@ zbox({WIDE})", f"at && ST_MakeEnvelope({WIDE}, 4326)"),
    "$IN_DRAWING": (f"at <@ zshape({DRAWN})", f"ST_Intersects(ST_GeomFromText({DRAWN}, 4326), at)"),
    "$HOLDS_ME": (f"shape @> {KEY}", f"ST_Intersects(shape, {GEOM})"),
    "$SHAPE_IN_VIEW": (
        f"shape && zbox({BOUNDS})",
        f"ST_Intersects(shape, ST_MakeEnvelope({BOUNDS}, 4326))",
    ),
    "$REACHES_ME": (
        f"zcircle(at, reach) @> {KEY}",
        f"(_ST_Expand(at, reach) && {GEOG} AND ST_DWithin(at, {GEOG}, reach))",
    ),
    "$SERVES_ME": (f"area @> {KEY}", f"ST_Intersects(area, {GEOM})"),
}


def _both(title: str, template: str, *, same_rows: bool = True, bulk: bool = False) -> Search:
    """A search that the two systems write alike, but for the words above."""
    ours = peer = template
    for word, (our_form, peer_form) in WORDS.items():
        ours, peer = ours.replace(word, our_form), peer.replace(word, peer_form)
    return Search(title, ours, peer, same_rows, bulk)


def _nearest(title: str, template: str) -> Search:
    return _both(title, template, same_rows=False)


def _driver(title: str, condition: str) -> Search:
    """PostgreSQL can't lock rows that come from GiST nearest first, so the peer takes two steps."""
    nearest = f"SELECT id FROM drivers WHERE {condition} ORDER BY at <-> $ME"
    lock = "LIMIT 1 FOR UPDATE SKIP LOCKED"
    two_steps = f"SELECT id FROM drivers WHERE id IN ({nearest} LIMIT 5) ORDER BY at <-> $ME {lock}"
    ours, peer = _both(title, f"{nearest} {lock}").ours, _both(title, two_steps).peer
    return Search(title, ours, peer, same_rows=False)


SHOPS = "SELECT id, name FROM shops"
COOKBOOK = (
    _both("radius", f"{SHOPS} WHERE $DWITHIN(at, $ME, 1000)"),
    _both("radius, two columns", "SELECT id FROM legacy WHERE $DWITHIN($COLUMNS, $ME, 1000)"),
    _both("two circles", f"{SHOPS} WHERE $DWITHIN(at, $ME, 1000) OR $DWITHIN(at, $WORK, 1000)"),
    Search(
        "ring",
        f"{SHOPS} WHERE at <-> {KEY} BETWEEN 1000 AND 2000",
        f"{SHOPS} WHERE ST_DWithin(at, {GEOG}, 2000) AND NOT ST_DWithin(at, {GEOG}, 1000)",
    ),
    _nearest("nearest 10", f"{SHOPS} ORDER BY at <-> $ME LIMIT 10"),
    _nearest(
        "nearest, next page",
        f"{SHOPS} WHERE (at <-> $ME, id) > (2000, 0) ORDER BY at <-> $ME, id LIMIT 10",
    ),
    _both(
        "join by distance",
        """SELECT c.id, count(s.id) FROM customers c LEFT JOIN shops s ON $DWITHIN(s.at, c.at, 300)
           WHERE c.id BETWEEN {day}::int AND 500 GROUP BY c.id""",
    ),
    _nearest(
        "three nearest to each",
        """SELECT c.id, near.id FROM customers c,
           LATERAL (SELECT id FROM shops s ORDER BY s.at <-> c.at LIMIT 3) near
           WHERE c.id BETWEEN {day}::int AND 500""",
    ),
    _nearest(
        "nearest of a tenant",
        "SELECT name FROM branches WHERE tenant = 7 ORDER BY at <-> $ME LIMIT 3",
    ),
    _nearest(
        "nearest of three tenants",
        "SELECT name FROM branches WHERE tenant IN (3, 7, 9) ORDER BY at <-> $ME LIMIT 3",
    ),
    _both("radius, any tenant", "SELECT name FROM branches WHERE $DWITHIN(at, $ME, 1000)"),
    _both("viewport", "SELECT id FROM orders WHERE $IN_VIEW"),
    Search(
        "a region's first page, by key (PostGIS by id)",
        f"SELECT id FROM orders WHERE at <@ zbox({WIDE}) ORDER BY at, id LIMIT 100",
        f"SELECT id FROM orders WHERE at && ST_MakeEnvelope({WIDE}, 4326) ORDER BY id LIMIT 100",
        same_rows=False,
    ),
    _both(
        "a region's first page, by id",
        "SELECT id FROM orders WHERE $IN_REGION ORDER BY id LIMIT 100",
        same_rows=False,
    ),
    Search(
        "marker clusters",
        f"""SELECT count(*), zkey_centroid(at), zbox_extent(at) FROM orders
            WHERE at <@ zbox({WIDE}) GROUP BY zcell(at, 20)""",
        f"""SELECT count(*), avg(ST_X(at)), avg(ST_Y(at)), ST_Extent(at) FROM orders
            WHERE at && ST_MakeEnvelope({WIDE}, 4326) GROUP BY ST_SnapToGrid(at, 0.35, 0.175)""",
        same_rows=False,
    ),
    Search(
        "floor plan",
        """SELECT id FROM desks WHERE zkey_planar_dwithin(
           p, point(({lon} - 5) * 20, ({lat} - 46) * 20), 0.2, '(0,0),(200,200)')""",
        """SELECT id FROM desks
           WHERE ST_DWithin(p, ST_Point(({lon} - 5) * 20, ({lat} - 46) * 20), 0.2)""",
    ),
    _both(
        "points in each zone",
        """SELECT z.id, count(*) FROM zones z JOIN orders o ON $IN_ZONE
           WHERE day >= {day}::int GROUP BY 1""",
        bulk=True,
    ),
    _both("zones at a point", "SELECT id FROM zones WHERE $HOLDS_ME"),
    _both("zones in a viewport", "SELECT id FROM zones WHERE $SHAPE_IN_VIEW"),
    _both("drawn shape", "SELECT id FROM orders WHERE $IN_DRAWING"),
    _both("corridor", f"{SHOPS} WHERE $SHAPE_DWITHIN($ROUTE, at, 500)", same_rows=False, bulk=True),
    _both(
        "nearest to a route", f"{SHOPS} ORDER BY at <-> $ROUTE LIMIT 5", same_rows=False, bulk=True
    ),
    _nearest("nearest road", "SELECT id FROM roads ORDER BY shape <-> $ME LIMIT 1"),
    _nearest(
        "nearest roads, with a tie-break", "SELECT id FROM roads ORDER BY shape <-> $ME, id LIMIT 5"
    ),
    _nearest("roads within 500 m", "SELECT id FROM roads WHERE $SHAPE_DWITHIN(shape, $ME, 500)"),
    _both("who delivers, by radius", "SELECT id FROM restaurants WHERE $REACHES_ME"),
    _both(
        "who delivers, by radius or area",
        "SELECT id FROM restaurants WHERE $REACHES_ME OR $SERVES_ME ORDER BY at <-> $ME",
    ),
)

APPLICATION = (
    _nearest(
        "locator: filters",
        f"""{SHOPS} WHERE open AND kind = 7 AND $DWITHIN(at, $ME, 25000)
            ORDER BY at <-> $ME LIMIT 20""",
    ),
    _nearest(
        "locator: page 6 by OFFSET",
        f"{SHOPS} WHERE open ORDER BY at <-> $ME, id OFFSET 100 LIMIT 20",
    ),
    _nearest(
        "locator: rare name",
        f"{SHOPS} WHERE name LIKE 'ab%' ORDER BY at <-> $ME LIMIT 10",
    ),
    _nearest(
        "locator: radius and limit as parameters",
        f"""{SHOPS} WHERE open AND $DWITHIN(at, $ME, {{meters}})
            ORDER BY at <-> $ME LIMIT {{rows}}::int""",
    ),
    _nearest("locator: limit as a parameter", f"{SHOPS} ORDER BY at <-> $ME LIMIT {{rows}}::int"),
    _nearest(
        "locator: with a total",
        """SELECT id, count(*) OVER () FROM shops WHERE $DWITHIN(at, $ME, 3000)
           ORDER BY at <-> $ME LIMIT 20""",
    ),
    _nearest(
        "locator: filter in another table",
        """SELECT s.id FROM shops s JOIN orders o USING (id) WHERE day = {day}::int
           ORDER BY s.at <-> $ME LIMIT 20""",
    ),
    _nearest("locator: from far away", f"{SHOPS} ORDER BY at <-> $ABROAD LIMIT 20"),
    _both(
        "locator: newest in a wide radius",
        f"{SHOPS} WHERE $DWITHIN(at, $ME, {{meters}}) ORDER BY id DESC LIMIT 20",
    ),
    _both(
        "locator: one kind in a wide radius",
        f"{SHOPS} WHERE kind = 7 AND $DWITHIN(at, $ME, {{meters}})",
    ),
    _both("locator: by name", f"{SHOPS} WHERE $DWITHIN(at, $ME, 3000) ORDER BY name LIMIT 20"),
    _both("locator: newest", f"{SHOPS} WHERE $DWITHIN(at, $ME, 3000) ORDER BY id DESC LIMIT 20"),
    _both("locator: any at all", "SELECT EXISTS (SELECT FROM shops WHERE $DWITHIN(at, $ME, 3000))"),
    _both(
        "newest orders in view", "SELECT id FROM orders WHERE $IN_VIEW ORDER BY id DESC LIMIT 20"
    ),
    _both(
        "a day's orders in a region",
        "SELECT id FROM orders WHERE $IN_REGION AND day = {day}::int",
        same_rows=False,
    ),
    _driver("nearest free driver", "free"),
    _driver("nearest free driver within 5 km", "free AND $DWITHIN(at, $ME, 5000)"),
    *(
        _both(
            f"who was within {meters:,} m in an hour",
            f"""SELECT id FROM history WHERE $DWITHIN(at, $ME, {meters})
                AND seen >= {START} AND seen < {START} + interval '1 hour'""",
        )
        for meters in (500, 10_000)
    ),
    _both(
        "who passed each store in an hour",
        f"""SELECT s.id, count(*) FROM stores s JOIN history h ON $DWITHIN(h.at, s.at, 200)
            WHERE seen >= {START} AND seen < {START} + interval '1 hour' GROUP BY 1""",
        bulk=True,
    ),
    _both(
        "nearest store for each customer",
        """SELECT c.id, (SELECT s.id FROM stores s ORDER BY s.at <-> c.at LIMIT 1)
           FROM customers c WHERE c.id BETWEEN {day}::int AND 20000""",
        same_rows=False,
        bulk=True,
    ),
    _both(
        "orders in the zones at a point",
        "SELECT count(*) FROM zones z JOIN orders o ON $IN_ZONE WHERE $HOLDS_ME",
    ),
    _both(
        "a day's orders in no zone",
        """SELECT id FROM orders o WHERE day = {day}::int
           AND NOT EXISTS (SELECT FROM zones z WHERE $IN_ZONE)""",
        bulk=True,
    ),
    _both(
        "last seen here",
        "SELECT max(seen) FROM history WHERE $DWITHIN(at, $ME, 500)",
    ),
    _both(
        "a day's orders tagged by zone",
        "SELECT o.id, z.id FROM orders o LEFT JOIN zones z ON $IN_ZONE WHERE day = {day}::int",
        bulk=True,
    ),
    _both(
        "a day's orders in each zone",
        """SELECT z.id, count(o.id) FROM zones z LEFT JOIN orders o
           ON $IN_ZONE AND day = {day}::int GROUP BY 1""",
        bulk=True,
    ),
    _both(
        "customers with no store near",
        """SELECT id FROM customers c WHERE id >= {day}::int
           AND NOT EXISTS (SELECT FROM stores s WHERE $DWITHIN(s.at, c.at, 2000))""",
        bulk=True,
    ),
    _both(
        "stores with a shop near",
        """SELECT id FROM stores c WHERE id >= {day}::int
           AND EXISTS (SELECT FROM shops s WHERE $DWITHIN(s.at, c.at, 5000))""",
        bulk=True,
    ),
)

SEARCHES = (*COOKBOOK, *APPLICATION)
