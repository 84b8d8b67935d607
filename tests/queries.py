"""Seeded queries over small tables, one for each kind of index."""

import json
import random
import re
from dataclasses import dataclass

from harness.client import Connection
from tests.shapes import GRIDS, geometry, grid_points, load_shapes
from tests.support import Point, load, points, rows

EXTENT = "box '(-170,-80),(170,80)'"
TENANTS = ("{t}.tenant = '1'::int", "{t}.tenant IN (2, 0, NULL, 2)", "{t}.tenant IS NULL")
KINDS = ("{t}.kind = 'cafe'::text", "{t}.kind = ANY ('{{shop,park}}'::text[])", "{t}.kind IS NULL")
# The stamps run through the night in which Berlin's clocks go back.
PERIODS = (
    "{t}.stamp BETWEEN '2024-10-26 22:10Z'::timestamptz AND '2024-10-27 02:00Z'::timestamptz",
    "{t}.stamp >= '2024-10-27 01:00Z'::timestamptz AND {t}.stamp < '2024-10-27 04:00'::timestamp",
    "{t}.stamp > '2024-10-27'::date",
    "'2024-10-27 01:00Z'::timestamptz > {t}.stamp AND {t}.tenant >= '1'::int",
    "{t}.stamp <= 'infinity'::timestamptz AND {t}.tenant IN (0, 2)",
)
HOUR = "date_bin('1 hour', stamp, '2000-01-01Z')"
NULL_KEYS = (
    "{t}.at IS NOT NULL",
    "({t}.at IS NOT NULL AND {t}.seen > 9 OR {t}.at IS NULL AND {t}.seen < 30)",
)
OTHERS = ("{t}.seen > '20'::int", "{t}.id % 3 > 0", "{t}.kind LIKE '%p%'")
FILTERS = (*TENANTS, *KINDS, *NULL_KEYS, *OTHERS)
# How often a corridor is spelled with a distance. It is the same region, but a full scan then
# measures every key against the shape, which takes as long as ten other queries.
MEASURED = 0.08
HASHED = [f"FOR VALUES WITH (MODULUS 2, REMAINDER {i})" for i in range(2)]
LITERAL = re.compile(r"('[^']*')::(\w+(?:\[\])?)")


@dataclass(frozen=True)
class Table:
    name: str
    index: str
    key: str = "{t}.at"
    needs: tuple[str, ...] = ("true",)
    """Conditions, any of which lets the index serve."""
    partitioning: str = ""


PLANAR = Table("planar", f"(zkey_planar(p, {EXTENT}))", f"zkey_planar({{t}}.p, {EXTENT})")
RANGED = Table("ranged", "(at)", partitioning="RANGE (at)")
TABLES = (
    Table("plain", "(at)"),
    Table("descending", "(at DESC NULLS LAST)"),
    Table("nulls_first", "(at NULLS FIRST, seen)"),
    Table("timed", "(at, seen, kind)"),
    Table("covering", "(at) INCLUDE (id, kind)"),
    Table("composite", "(tenant, at)", needs=TENANTS),
    Table("wide", "(kind DESC, at DESC, id)", needs=KINDS),
    Table("hourly", f"({HOUR}, at, stamp)", needs=PERIODS),
    Table("daily", "(tenant, date(timezone('Europe/Berlin', stamp)) DESC, at)", needs=PERIODS),
    Table("partial", "(at) WHERE kind = 'cafe'", needs=("{t}.kind = 'cafe'",)),
    Table("expression", "(zkey(lon, lat))", "zkey({t}.lon, {t}.lat)"),
    RANGED,
    Table("hashed", "(at)", partitioning="HASH (tenant)"),
    PLANAR,
)
# The usual kinds of index are drawn more often.
DRAWN = (*TABLES, *(table for table in TABLES if table.name in ("plain", "covering", "timed")))


def create(conn: Connection, seed: int) -> list[Point]:
    """Create `TABLES`, `zones`, `areas` with GiST indexes, and `q` to join them to.

    Returns the positions in use.
    """
    rng = random.Random(seed)
    places = points(350, seed) + rng.sample(grid_points(), 150)
    places += rng.choices(places[:3], k=60)
    rng.shuffle(places)
    load(conn, places, "places", index=None)
    load_shapes(conn, 40, seed)
    conn.execute(
        """
        INSERT INTO places SELECT -i FROM generate_series(1, 9) i;
        CREATE TABLE source AS
        SELECT *, point(lon, lat) AS p, nullif(abs(id) % 4, 3) AS tenant, id % 50 AS seen,
               (ARRAY['cafe', 'shop', 'cafe', 'park', NULL])[1 + abs(id) % 5] AS kind,
               CASE id % 41 WHEN 7 THEN NULL WHEN 8 THEN 'infinity' WHEN 9 THEN '-infinity'
               ELSE timestamptz '2024-10-26 20:00Z' + id % 60 * interval '10 min' END AS stamp
        FROM places;
        CREATE TABLE q AS
        SELECT id, tenant, at, p, CASE WHEN id % 11 > 0 THEN 5::float8 ^ (id % 10) END AS r, shape,
               zshape_box(shape) AS box, zcell(at, 4 + abs(id) % 30) AS cell,
               zcircle(at, 7::float8 ^ (id % 9)) AS circle, stamp
        FROM source LEFT JOIN zones USING (id) WHERE id BETWEEN -1 AND 39;
        CREATE TABLE areas AS
        SELECT source.id, at, 4::float8 ^ (source.id % 12) - 2 AS r,
               CASE source.id % 9 WHEN 0 THEN at::zshape WHEN 1 THEN zcell(at, 24)::zshape
                    WHEN 2 THEN 'POINT EMPTY' ELSE shape END AS shape
        FROM source LEFT JOIN zones ON zones.id = source.id % 120;
        CREATE INDEX areas_shape ON areas USING gist (shape) WITH (fillfactor = 10);
        CREATE TABLE covered AS SELECT * FROM areas WHERE pg_column_size(shape) < 500;
        CREATE INDEX areas_covered ON covered USING gist (shape) INCLUDE (id, shape);
        CREATE INDEX areas_reach ON areas USING gist (zcircle(at, r)) WITH (fillfactor = 10);
        """
    )
    cuts = [f"'{at}'" for (at,) in rows(conn, "SELECT DISTINCT at FROM q WHERE id > 33 ORDER BY 1")]
    ranges = zip(["MINVALUE", *cuts], cuts, strict=False)
    bounds = {
        "RANGE (at)": [*(f"FOR VALUES FROM ({lo}) TO ({hi})" for lo, hi in ranges), "DEFAULT"],
        "HASH (tenant)": HASHED,
    }
    for table in TABLES:
        copy_source(conn, table, bounds.get(table.partitioning, []))
    conn.execute("VACUUM ANALYZE q, areas, covered")
    return places


def copy_source(conn: Connection, table: Table, partition_bounds: list[str]) -> None:
    by = table.partitioning and f"PARTITION BY {table.partitioning}"
    conn.execute(f"CREATE TABLE {table.name} (LIKE source) {by}")
    for i, bound in enumerate(partition_bounds):
        conn.execute(f"CREATE TABLE {table.name}_{i} PARTITION OF {table.name} {bound}")
    # Nearly empty pages give a few hundred rows a tree with many leaves.
    columns, where, predicate = table.index.partition(" WHERE ")
    conn.execute(
        f"""INSERT INTO {table.name} TABLE source;
            CREATE INDEX ON {table.name} {columns} WITH (fillfactor = 10) {where} {predicate}"""
    )
    conn.execute(f"VACUUM ANALYZE {table.name}")


class Generator:
    drawn: tuple[Table, ...] = DRAWN
    moved: tuple[str, ...] = ("lon", "lat", "at", "p")
    """The columns that say where a row is."""

    def __init__(self, seed: int, places: list[Point]) -> None:
        self.rng = random.Random(seed)
        self.places = places

    def pick(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def churn(self) -> list[str]:
        """Statements that leave dead rows in one table, or clear them away."""
        name, n = self.rng.choice(self.drawn).name, self.rng.randrange(7)
        if self.chance(0.35):
            return [f"VACUUM {self.pick('', 'ANALYZE')} {name}"]
        moves = ", ".join(f"{column} = s.{column}" for column in self.moved)
        return [
            f"""UPDATE {name} t SET {moves} FROM source s
                WHERE t.id % 7 = {n} AND s.id = t.id + {self.rng.randrange(30)}""",
            f"UPDATE {name} SET seen = (seen + 1) % 50 WHERE id % 6 = {n}",
            f"BEGIN; INSERT INTO {name} SELECT * FROM source WHERE id % 9 = {n}; ROLLBACK",
            f"INSERT INTO {name} SELECT * FROM source WHERE id NOT IN (SELECT id FROM {name})",
            f"DELETE FROM {name} WHERE id % 8 = {n}",
        ]

    def parameterize(self, sql: str) -> tuple[str, str]:
        """Turn some literals into parameters, giving a PREPARE and its EXECUTE.

        Equal ones are treated alike, since a grouping expression must be the same each time.
        """
        numbers: dict[str, int] = {"0": 1}
        kept: dict[str, bool] = {}

        def replace(literal: re.Match[str]) -> str:
            if kept.setdefault(literal[0], self.chance(0.2)):
                return literal[0]
            return f"${numbers.setdefault(literal[0], len(numbers) + 1)}::{literal[2]}"

        body = LITERAL.sub(replace, sql)
        return f"PREPARE generated(int) AS {body}", f"EXECUTE generated({', '.join(numbers)})"

    def with_subqueries(self, sql: str) -> str:
        """Turn some literals into subqueries, wherever they are. Equal ones are treated alike."""
        chosen: dict[str, bool] = {}

        def replace(literal: re.Match[str]) -> str:
            # `= ANY ((SELECT …))` would compare with the subquery's rows, and not its elements.
            is_chosen = chosen.setdefault(literal[0], self.chance(0.5)) and "[" not in literal[2]
            return f"(SELECT {literal[0]})" if is_chosen else literal[0]

        return LITERAL.sub(replace, sql)

    def place(self) -> Point:
        lon, lat = self.rng.choice(self.places)
        spread = self.rng.choice((0, 0, 1e-6, 0.01, 3))
        lon, lat = lon + self.rng.gauss(0, spread), lat + self.rng.gauss(0, spread)
        return max(-180, min(180, lon)), max(-90, min(90, lat))

    def center(self) -> str:
        if self.chance(0.06):
            return self.pick("NULL::zkey", f"(SELECT at FROM q WHERE id = {self.q_id()})")
        return "'({!r},{!r})'::zkey".format(*self.place())

    def q_id(self) -> int:
        return self.rng.randint(-1, 39)

    def radius(self, least: float, most: float) -> str:
        odd = self.pick("0", "0", "-1", "Infinity", "2.1e7")
        return f"'{odd if self.chance(0.08) else 10 ** self.rng.uniform(least, most)}'::float8"

    def circle(self, key: str, center: str, meters: str) -> str:
        return self.pick(
            f"zkey_dwithin({key}, {center}, {meters})",
            f"zkey_dwithin({center}, {key}, {meters})",
            f"zkey_dwithin({key}, {center}, {meters})",
            f"{key} <@ zcircle({center}, {meters})",
            f"zcircle_covers(zcircle({center}, {meters}), {key})",
            f"{key} <-> {center} {self.pick('<', '<=')} {meters}",
            f"{meters} >= zkey_distance({center}, {key})",
            f"{key} <-> {center} BETWEEN {meters} / 9 AND {meters}",
        )

    def corridor(self, key: str, shape: str, meters: str) -> str:
        if not self.chance(MEASURED):
            return f"zshape_dwithin({shape}, {key}, {meters})"
        return self.pick(
            f"{key} <-> {shape} {self.pick('<', '<=')} {meters}",
            f"{meters} >= zshape_distance({shape}, {key})",
            f"{shape} <-> {key} BETWEEN {meters} / 9 AND {meters}",
        )

    def area(self, kind: str) -> str:
        if kind == "zcircle":
            return f"zcircle({self.center()}, {self.radius(0, 7)})"
        lon, lat = self.place()
        if kind == "zcell":
            return f"zcell('({lon!r},{lat!r})'::zkey, '{int(63 * self.rng.random() ** 2)}'::int)"
        dx, dy = (self.rng.choice((0, 1, 1, 1)) * 10 ** self.rng.uniform(-4, 2.3) for _ in "xy")
        if kind == "zbox":
            west = lon - self.rng.choice((0, dx))
            return f"'({west!r},{max(-90, lat - dy)!r},{lon + dx!r},{min(90, lat + dy)!r})'::zbox"
        near = (
            max(-180, min(179 - dx, lon - dx / 2)),
            max(-90, min(89 - dx, lat - dx / 2)),
            dx / 6,
        )
        grid = near if 0 < dx < 170 and self.chance(0.5) else self.rng.choice(GRIDS)
        return f"'{json.dumps(geometry(self.rng, grid))}'::zshape"

    def region(self, table: Table, outer: str | None) -> str:
        """One indexable condition on `t`, which may depend on a row of `q`."""
        key = table.key.format(t="t")
        outer = outer if self.chance(0.9) else None
        if table is PLANAR and self.chance(0.85):
            center = f"{outer}.p" if outer else "'({!r},{!r})'::point".format(*self.place())
            extent = self.pick(*[EXTENT] * 9, "'(-170,-80),(170,80)'::box")
            return f"zkey_planar_dwithin(t.p, {center}, {self.radius(-4, 2.3)}, {extent})"
        kind = self.pick("circle", "circle", "corridor", "zbox", "zcell", "zcircle", "zshape")
        if kind == "circle":
            center = f"{outer}.at" if outer else self.center()
            rim = f"({center} <-> {self.center()})"
            meters = self.pick(self.radius(0, 7), f"{outer}.r" if outer else self.radius(4, 7))
            return self.circle(key, center, rim if self.chance(0.1) else meters)
        if kind == "corridor":
            shape = f"{outer}.shape" if outer else self.area("zshape")
            return self.corridor(key, shape, f"{outer}.r" if outer else self.radius(0, 6.5))
        if not outer and self.chance(0.2):
            areas = ", ".join(self.area(kind) for _ in range(self.rng.randint(0, 4)))
            areas += ", NULL" if areas and self.chance(0.3) else ""
            return f"{key} <@ ANY (ARRAY[{areas}]::{kind}[])"
        area = f"{outer}.{kind[1:]}" if outer else self.area(kind)
        return self.pick(
            f"{key} <@ {area}",
            f"{area} @> {key}",
            f"zkey_within({key}, {area})",
            f"{kind}_covers({area}, {key})",
        )

    def filter(self) -> str:
        return self.pick(*FILTERS).format(t="t")

    def condition(self, table: Table, outer: str | None, depth: int = 2) -> str:
        if depth == 0 or self.chance(0.55):
            return self.region(table, outer)
        a, b = (self.condition(table, outer, depth - 1) for _ in "ab")
        bound = f"{table.key.format(t='t')} {self.pick('<', '<=', '>', '>=')} {self.center()}"
        return self.pick(
            f"({a} OR {b})",
            f"({a} OR {b})",
            f"({a} AND {b})",
            f"({a} AND NOT {b})",
            f"(NOT (NOT {a} AND NOT {b}))",
            f"({a} AND {self.filter()})",
            f"({a} AND {bound})",
            f"({a} AND {self.filter()} OR {b})",
            f"({a} AND {self.filter()} OR {bound})",
        )

    def where(self, table: Table, outer: str | None = None, *, located: bool = True) -> str:
        needed = self.pick(*table.needs).format(t="t")
        if outer and table.needs == TENANTS and self.chance(0.5):
            needed = f"t.tenant = {outer}.tenant"
        if outer and table.needs == PERIODS and self.chance(0.6):
            reach = f"'{self.pick('0', '10 min', '2 hours')}'::interval"
            needed = f"t.stamp BETWEEN {outer}.stamp - {reach} AND {outer}.stamp + {reach}"
        parts = [needed if self.chance(0.95) else "true"]
        parts += [self.condition(table, outer)] if located else []
        parts += [self.filter()] if self.chance(0.2) else []
        self.rng.shuffle(parts)
        return " AND ".join(parts)

    def limit(self) -> str:
        [count] = self.rng.choices((1, 3, 10, 70, 1000), weights=(4, 3, 3, 2, 1))
        return f"LIMIT '{count}'::int" + self.pick("", "", "", " OFFSET 2", " OFFSET 40")

    def distance(self, table: Table, outer: str | None) -> str:
        key, center = table.key.format(t="t"), f"{outer}.at" if outer else self.center()
        distance = self.pick(f"{key} <-> {center}", f"zkey_distance({center}, {key})")
        if self.chance(MEASURED / 2):
            shape = f"{outer}.shape" if outer else self.area("zshape")
            distance = self.pick(f"{key} <-> {shape}", f"{shape} <-> {key}")
        return distance

    def shown(self, distance: str) -> tuple[str, str]:
        """A column that shows a distance, and the order that it gives."""
        return distance, "1"

    def ordered(self, table: Table, outer: str | None = None) -> str:
        """A query of one column, `v`, whose order leaves no tie to chance."""
        key, distance = table.key.format(t="t"), self.distance(table, outer)
        by_key = key + self.pick("", " DESC", " NULLS FIRST", " DESC NULLS LAST")
        column, order = self.rng.choice(
            (
                ("t.id", f"{distance}, t.id {self.pick('', 'DESC')}"),
                self.shown(distance),
                ("t.id", f"{by_key}, t.id"),
                (key, by_key),
                ("t.id", self.pick(f"t.tenant, {key}, t.id", f"{distance} DESC, t.id", "t.id")),
            )
        )
        nearest = order in ("1", distance) or order.startswith(f"{distance},")
        where = self.where(table, outer, located=not nearest or self.chance(0.5))
        if nearest and self.chance(0.2):
            where += f" AND {distance} > {self.radius(2, 7)}"
        limit = self.limit() if self.chance(0.85) else ""
        return f"SELECT {column} AS v FROM {table.name} t WHERE {where} ORDER BY {order} {limit}"

    def join(self, table: Table) -> str:
        first, t, on = self.q_id(), f"{table.name} t", self.where(table, "q")
        source = self.pick("q", "q", "q", "(SELECT * FROM q OFFSET 0) s")
        q = f"(SELECT * FROM {source} WHERE id BETWEEN {first} AND {first + 2}) q"
        return self.pick(
            f"SELECT q.id, t.id FROM {q} JOIN {t} ON {on}",
            f"SELECT q.id, t.id FROM {q} LEFT JOIN {t} ON {on}",
            f"SELECT q.id, count(t.at) FROM {t} RIGHT JOIN {q} ON {on} GROUP BY 1",
            f"SELECT q.id, s.id FROM {q} FULL JOIN (SELECT * FROM {t} WHERE {self.where(table)}) s"
            " ON s.id = q.id",
            f"SELECT id FROM {q} WHERE {self.pick('', 'NOT')} EXISTS (SELECT FROM {t} WHERE {on})",
            f"SELECT q.id FROM {q} WHERE q.tenant IN (SELECT t.tenant FROM {t} WHERE {on})",
            f"SELECT q.id, (SELECT sum(t.id) FROM {t} WHERE {on}) FROM {q}",
            f"SELECT q.id, v FROM {q}, LATERAL ({self.ordered(table, 'q')}) s",
            f"SELECT q.id, v FROM {q} LEFT JOIN LATERAL ({self.ordered(table, 'q')}) s ON true",
            f"SELECT t.id, z.id FROM {q} JOIN {t} ON {on}"
            f" LEFT JOIN zones z ON z.id < 4 AND z.shape @> t.at",
            f"SELECT a.id, t.id FROM plain a JOIN {t} ON {self.where(table, located=False)}"
            f" AND {self.circle(table.key.format(t='t'), 'a.at', self.radius(0, 6))}"
            f" WHERE a.id BETWEEN {first} AND {first + 1}",
        )

    def summary(self, table: Table) -> str:
        key = table.key.format(t="t")
        return self.pick(
            "count(*)", f"count({key})", f"zkey_centroid({key})", f"zbox_extent({key})"
        )

    def aggregated(self, table: Table, outer: str | None = None) -> str:
        """Aggregates that the keys alone can give, of all the rows or of each cell's."""
        key = table.key.format(t="t")
        columns, grouping = [self.summary(table) for _ in range(self.rng.randint(1, 3))], ""
        if self.chance(0.55):
            bits = f"'{int(63 * self.rng.random() ** 2)}'::int"
            if self.chance(0.25):
                bits = self.pick("NULL", "63", f"nullif(abs({outer}.id), 7)" if outer else "0")
            cell = f"zcell({key}, {bits})"
            grouping = f"GROUP BY {cell}"
            shown = self.pick(cell, cell, f"zcell_center({cell})")
            columns = [shown, *columns][self.rng.choice((0, 0, 0, 1)) :]
        if self.chance(0.25):
            grouping += " HAVING " + self.pick(
                f"count(*) > '{self.rng.randrange(4)}'::int",
                f"count({key}) % 2 = " + (f"{outer}.id % 2" if outer else "1"),
                f"zkey_centroid({key}) <@ {self.area('zbox')} IS NOT TRUE",
            )
        where = self.where(table, outer, located=self.chance(0.75))
        row = f"ROW({', '.join(columns)})::text AS v" if outer else ", ".join(columns)
        return f"SELECT {row} FROM {table.name} t WHERE {where} {grouping}"

    def aggregated_for_each(self, table: Table) -> str:
        """Aggregates in a subquery that is run again for each of a few rows of `q`."""
        first, inner = self.q_id(), self.aggregated(table, "q")
        q = f"(SELECT * FROM q WHERE id BETWEEN {first} AND {first + 2}) q"
        return self.pick(
            f"SELECT q.id, ARRAY(SELECT v FROM ({inner}) s ORDER BY 1) FROM {q}",
            f"SELECT q.id, EXISTS ({inner}) FROM {q}",
            f"SELECT q.id, v FROM {q} LEFT JOIN LATERAL ({inner}) s ON true",
            f"SELECT q.id, (SELECT {self.summary(table)} FROM {table.name} t"
            f" WHERE {self.where(table, 'q')}) FROM {q}",
        )

    def by_gist(self) -> tuple[str, bool]:
        """A search of `areas`, for one place or for each of a few rows of `q`."""
        joined, first = self.chance(0.3), self.q_id()
        center = "q.at" if joined else self.center()
        box, shape = (f"q.{k[1:]}" if joined else self.area(k) for k in ("zbox", "zshape"))
        where = self.pick(
            f"a.shape {self.pick('&&', '@>', '<@')} {self.pick(box, shape)}",
            f"a.shape @> {center}",
            f"zshape_{self.pick('overlaps', 'touches')}(a.shape, {shape})",
            f"zshape_within_distance({shape}, a.shape, {self.radius(0, 7)})",
            f"zshape_dwithin(a.shape, {center}, {self.radius(0, 7)})",
            f"zcircle(a.at, a.r) @> {center}",
            f"zcircle(a.at, a.r) && {box}",
        )
        areas = self.pick("areas", "areas", "covered")
        sql, nearest = f"SELECT a.id AS v FROM {areas} a WHERE {where}", self.chance(0.35)
        if nearest:
            sql = f"""SELECT a.shape <-> {center} AS v FROM {areas} a
                      WHERE {self.pick(where, "true", "true")} ORDER BY 1 {self.limit()}"""
        if joined:
            sql = f"SELECT q.id, v FROM q, LATERAL ({sql}) s WHERE q.id - {first} IN (0, 1, 2)"
        return sql, nearest and not joined

    def run_again(self, table: Table) -> str:
        """A search in an arm of a UNION, whose subquery takes a value from each row of `q`."""
        first, where = self.q_id(), self.where(table, self.rng.choice((None, "q")))
        return f"""SELECT q.id, v FROM q, LATERAL (
                       SELECT -q.id AS v UNION ALL SELECT t.id FROM {table.name} t
                       WHERE {where} AND t.id % 2 = (SELECT q.id % 2) {self.pick("", "OFFSET 0")}) s
                   WHERE q.id BETWEEN {first} AND {first + 2}"""

    def plain_query(self) -> tuple[str, bool]:
        if self.chance(0.08):
            return self.by_gist()
        table, form = self.rng.choice(self.drawn), self.rng.random()
        if form < 0.27:
            return self.ordered(table), True
        if form < 0.52:
            return self.join(table), False
        if form < 0.66:
            return self.aggregated(table), False
        if form < 0.72:
            return self.aggregated_for_each(table), False
        if form < 0.76:
            return self.run_again(self.rng.choice((table, RANGED))), False
        key = table.key.format(t="t")
        columns = self.pick(
            "t.id", "t.*", key, "count(*)", "t.id, t.kind", f"min({key}), max({key})"
        )
        return f"SELECT {columns} FROM {table.name} t WHERE {self.where(table)}", False

    def query(self) -> tuple[str, bool]:
        """A query, and whether the order of its rows is fixed."""
        sql, is_ordered = self.plain_query()
        return self.with_subqueries(sql) if self.chance(0.15) else sql, is_ordered
