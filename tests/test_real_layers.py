"""Real countries, rivers and places give PostGIS's answers."""

import pytest

from harness import DEV
from tests.layers import read
from tests.support import FORCED, need, plan, rows, settings, value

PEERS = {"&&": "ST_Intersects", "@>": "ST_Covers", "<@": "ST_CoveredBy"}
RADIUS = 100_000  # metres


def through(db, index, sql):
    """The rows of a query whose plan must run the index, in order."""
    with settings(db, FORCED):
        nodes = plan(db, f"{sql} LIMIT 1")
        assert any(n.get("Index Name") == index and n["Actual Loops"] for n in nodes), sql
        return sorted(rows(db, sql))


def pairs(outer, inner, condition):
    """SQL for the pairs of ids that match. OFFSET keeps `b` the side that is searched."""
    return f"""SELECT a.id, b.id FROM {outer} a,
               LATERAL (SELECT id FROM {inner} b WHERE {condition} OFFSET 0) b"""


def test_the_demo_layers_are_valid_and_awkward(db):
    need(db, "postgis")
    db.execute("CREATE TABLE zones (name text, geom geometry)")
    for layer in ("countries", "rivers"):
        db.execute(
            """INSERT INTO zones SELECT properties ->> 'name', ST_GeomFromGeoJSON(shape::text)
               FROM zshape_features(%s::jsonb)""",
            [read(DEV / "demo" / f"{layer}.geojson").decode()],
        )

    def names(condition):
        return {name for (name,) in rows(db, f"SELECT name FROM zones WHERE {condition}")}

    assert not names("NOT ST_IsValid(geom)")
    assert names("ST_IsEmpty(geom)") == {"Loire"}
    assert names("ST_XMin(geom) = -180 AND ST_XMax(geom) = 180") >= {"Russia", "Antarctica"}
    assert names("ST_NRings(geom) > ST_NumGeometries(geom)") >= {"South Africa", "Italy"}


@pytest.mark.usefixtures("layers")
def test_shapes_intersect_and_contain_as_in_postgis(db):
    # Each query, with the rows that PostGIS gives for it.
    questions = {
        pairs("zones", "zones", f"b.shape {operator} a.shape"): sorted(
            rows(db, pairs("zones", "zones", f"{function}(b.geom, a.geom)"))
        )
        for operator, function in PEERS.items()
    }
    places = sorted(rows(db, pairs("zones", "t", "ST_Intersects(a.geom, b.spot)")))
    assert through(db, "t_at", pairs("zones", "t", "b.at <@ a.shape")) == places
    questions[pairs("t", "zones", "b.shape @> a.at")] = sorted((b, a) for a, b in places)

    for method in ("gin", "gist"):
        db.execute(f"CREATE INDEX zones_{method} ON zones USING {method} (shape)")
        for sql, expected in questions.items():
            assert len(expected) > 100, sql
            assert through(db, f"zones_{method}", sql) == expected, sql
        db.execute(f"DROP INDEX zones_{method}")


@pytest.mark.usefixtures("layers")
def test_distances_agree_with_geography(db):
    # Geography's edges are great circles, which cut to 0.01° stay within 2 cm of ours. It also
    # finds the closest point on a sphere, which turns the path by up to e² = 0.0067 radians and
    # so lengthens it by up to e⁴ / 2, or 23 parts in a million.
    # Each edge is measured alone, since the nearest on a sphere may not be the nearest on WGS84.
    # Only the edges near a place are cut; 1.5° of latitude is more than the radius.
    db.execute(
        """CREATE INDEX zones_gist ON zones USING gist (shape);
           CREATE TABLE probes AS
           (SELECT * FROM t ORDER BY hashint4(id) LIMIT 120) UNION
           (SELECT * FROM t ORDER BY abs(lon) DESC, id LIMIT 15) UNION
           (SELECT * FROM t WHERE lat < 85 ORDER BY lat DESC, id LIMIT 15);
           CREATE INDEX probes_at ON probes (at); ANALYZE probes;
           CREATE TABLE expected AS
           SELECT p.id AS place, z.id AS zone, min(CASE WHEN ST_Intersects(geom, spot) THEN 0 ELSE (
               SELECT min(ST_Distance(spot::geography, ST_Segmentize(edge.geom, 0.01)::geography))
               FROM ST_DumpSegments(ST_Intersection(
                   CASE ST_Dimension(z.geom) WHEN 2 THEN ST_Boundary(z.geom) ELSE z.geom END, near
               )) edge) END) AS meters
           FROM probes p, generate_series(-360, 360, 360) turn,
                ST_Expand(ST_Translate(spot, turn, 0), 1.5 / cosd(abs(lat) + 1.5), 1.5) near
                JOIN zones z ON ST_Intersects(geom, near)
           GROUP BY 1, 2"""
    )
    expected = {
        (place, zone): pytest.approx(meters, rel=2.3e-5, abs=0.05)
        for place, zone, meters in rows(db, f"SELECT * FROM expected WHERE meters <= {RADIUS}")
    }
    assert sum(meters.expected > 0 for meters in expected.values()) > 50
    found = rows(
        db,
        f"""SELECT place, zone, zshape_distance(shape, at)
            FROM expected JOIN probes p ON p.id = place JOIN zones z ON z.id = zone
            WHERE meters <= {RADIUS}""",
    )
    assert {(place, zone): meters for place, zone, meters in found} == expected

    # Where ours is the shorter, a point of the shape really is that near. Keys are 1 cm apart.
    assert not rows(
        db,
        """SELECT place, zone
           FROM expected JOIN probes p ON p.id = place JOIN zones z ON z.id = zone,
                zshape_closest(shape, at) k, ST_Point(zkey_lon(k), zkey_lat(k), 4326) closest
           WHERE NOT ST_DWithin(geom, closest, 2e-7)
              OR abs(ST_Distance(spot::geography, closest) - zshape_distance(shape, at)) > 0.02""",
    )

    # No pair is so near the radius that the two systems may differ about it.
    assert value(db, f"SELECT min(abs(meters - {RADIUS})) FROM expected") > 3
    within = pairs("probes", "zones", f"zshape_dwithin(b.shape, a.at, {RADIUS})")
    assert through(db, "zones_gist", within) == sorted(expected)
    corridors = pairs("zones", "probes", f"zshape_dwithin(a.shape, b.at, {RADIUS})")
    assert through(db, "probes_at", corridors) == sorted((b, a) for a, b in expected)

    nearest = through(
        db,
        "zones_gist",
        """SELECT p.id, ARRAY(SELECT id FROM zones ORDER BY shape <-> p.at LIMIT 3)
           FROM probes p""",
    )
    for place, zones in nearest:
        # Distances are compared, since two shapes that share a border tie.
        least = sorted(meters.expected for (p, _), meters in expected.items() if p == place)[:3]
        assert [expected.get((place, zone)) for zone in zones[: len(least)]] == least, place
