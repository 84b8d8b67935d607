"""Seeded joins, over the tables that `tests.queries` makes."""

from tests.postgis_queries import PostgisGenerator
from tests.queries import MEASURED, PLANAR, TABLES, Generator, Table

OTHER_CONDITIONS = (
    "t.id % 3 > 0",
    "q.id % 2 = t.id % 2 + 0 * q.id OR t.id < 9",
    "q.id % 4 <> 1",
    "t.id <> (SELECT q.id + 1)",
    "t.id % 5 NOT IN (SELECT id FROM q s WHERE s.id < 2)",
)


class JoinGenerator(Generator):
    """`q` has a few regions. `t` is a table of keys, or has shapes."""

    drawn: tuple[Table, ...] = tuple(table for table in TABLES if table is not PLANAR)

    def sides(self) -> tuple[str, str]:
        """The table `t`, and a predicate between it and `q`."""
        if self.chance(0.3):
            other = self.pick("q.shape", "q.shape", "q.box")
            distance = f"t.shape <-> q.at <= {self.pick('q.r', self.radius(0, 7))}"
            return self.pick("areas", "covered"), self.pick(
                f"t.shape {self.pick('&&', '@>', '<@')} {other}",
                f"{other} {self.pick('&&', '@>', '<@')} t.shape",
                f"zshape_{self.pick('overlaps', 'touches')}(t.shape, q.shape)",
                f"zshape_within_distance(q.shape, t.shape, {self.pick('q.r', 't.r', '9e4')})",
                "t.shape @> q.at",
                "t.shape &&& q.circle",
                "zcircle(t.at, t.r) && q.box",
                "q.at <@ zcircle(t.at, t.r)",
                f"zshape_dwithin(t.shape, q.at, {self.pick('q.r', 't.r', self.radius(0, 7))})",
                distance if self.chance(MEASURED) else "t.shape && q.shape",
            )
        table = self.rng.choice(self.drawn)
        return table.name, self.region(table, "q")

    def plain_query(self) -> tuple[str, bool]:
        name, on = self.sides()
        if self.chance(0.35):
            on += f" AND ({self.pick(*OTHER_CONDITIONS)})"
        first = self.q_id()
        some = f"id BETWEEN {first} AND {first + self.rng.choice((2, 5, 12))}"
        # The second is a placeholder, which an outer join must make NULL.
        mark = self.pick("id", "coalesce(id, 0)", "7")
        q = f"(SELECT *, {mark} AS mark FROM q WHERE {some} {self.pick('', '', 'OFFSET 0')}) q"
        t = f"(SELECT * FROM {name} WHERE id % 4 = {first % 4} {self.pick('', 'OFFSET 0')}) t"
        exists = self.pick("EXISTS", "NOT EXISTS")
        after = self.pick("true", "true", "coalesce(q.id + t.id, 1) % 3 = 1", "q.id IS NULL")
        return self.pick(
            f"SELECT q.id, t.id FROM {q} JOIN {t} ON {on}",
            f"SELECT q.mark, t.id FROM {q} LEFT JOIN {t} ON {on} WHERE {after}",
            f"SELECT q.mark, t.id FROM {t} LEFT JOIN {q} ON {on} WHERE {after}",
            f"SELECT q.id, count(t.id) FROM {t} RIGHT JOIN {q} ON {on} GROUP BY 1",
            f"SELECT md5(t::text), md5(q::text) FROM {t} LEFT JOIN {q} ON {on} AND t.id < 60",
            f"SELECT id FROM {q} WHERE {exists} (SELECT FROM {t} WHERE {on})",
            f"SELECT id FROM {t} WHERE {exists} (SELECT FROM {q} WHERE {on})",
            f"SELECT t.id, q.mark, z.id FROM {t} LEFT JOIN {q} ON {on}"
            " LEFT JOIN zones z ON z.id < 4 AND z.shape @> q.at",
            f"SELECT z.id, q.mark, t.id FROM zones z LEFT JOIN ({q} LEFT JOIN {t} ON {on})"
            " ON z.shape @> q.at WHERE z.id < 4",
            f"SELECT g, (SELECT sum(q.id + coalesce(t.id, 0)) FROM {q} LEFT JOIN {t} ON {on}"
            f" AND {self.pick('t', 'q')}.id % 3 = g) FROM generate_series(0, 2) g",
        ), False


class PostgisJoinGenerator(JoinGenerator, PostgisGenerator):
    drawn = PostgisGenerator.drawn

    def sides(self) -> tuple[str, str]:
        table = self.rng.choice(self.drawn)
        return table.name, self.region(table, "q")
