"""The growth section's second table: the same points, searched with ten times the input."""

from statistics import median

from bench import database, memory, points
from bench.context import Bench
from bench.database import Connection
from bench.results import Cell, Judged, Table
from bench.systems import GEOPREFIX
from bench.workloads import GROWTH, MAX_GROWTH_COST

RUNS = 3
LEAST_KILOBYTES = 256  # less than this is lost among the allocator's own blocks

# A wavy ring around northern India, which holds nearly the same rows however finely it is drawn.
POLYGON = """SELECT zshape('POLYGON((' || string_agg(
        format('%s %s', 79 + r * cosd(angle), 26 + r * sind(angle)), ',' ORDER BY n)
        || '))') AS input
    FROM generate_series(0, {count}) n,
         LATERAL (SELECT n % {count} * 360.0::float8 / {count} AS angle) a,
         LATERAL (SELECT 5 + sind(20 * angle) AS r) r"""
BOXES = """SELECT array_agg(zbox(lon, lat, lon + 0.01, least(lat + 0.01, 90))) AS input
    FROM corners WHERE id < {count}"""
SEARCH = f"SELECT count(id) FROM {GEOPREFIX.table} WHERE at <@ {{}}"


def table(bench: Bench) -> Table:
    vertices, boxes = len(bench.points) // 100, len(bench.points) // 1_000
    with bench.connect() as conn:
        bench.load(conn, GEOPREFIX)
        database.copy_points(conn, "corners", points.centres(bench.points, GROWTH * boxes, "boxes"))
        rows = [
            _row(bench, conn, "a polygon's vertices", vertices, POLYGON, "(TABLE input)"),
            _row(bench, conn, "boxes in `<@ ANY`", boxes, BOXES, "ANY ((TABLE input)::zbox[])"),
        ]
        conn.execute("DROP TABLE corners")
    header = ["input", "size", "rows", "ms", "times as long", "added kB", "times as much"]
    note = (
        f"Medians of {RUNS} runs, each in a new backend, so the time includes preparing the region."
        f" Memory below {LEAST_KILOBYTES} kB counts as that much in the ratio. The target is"
        f" at most {MAX_GROWTH_COST} times the time and the memory."
    )
    return Table(f"Growth: {GROWTH} times the input", header, rows, note)


def _row(
    bench: Bench, conn: Connection, label: str, count: int, make: str, region: str
) -> list[Cell]:
    counts, usages = (count, GROWTH * count), []
    for size in counts:
        conn.execute(f"DROP TABLE IF EXISTS input; CREATE TABLE input AS {make.format(count=size)}")
        usages.append(
            [memory.measure(bench, conn, SEARCH.format(region), "4MB") for _ in range(RUNS)]
        )
    conn.execute("DROP TABLE input")
    times = tuple(median(usage.ms for usage in runs) for runs in usages)
    kilobytes = tuple(median(usage.kilobytes for usage in runs) for runs in usages)
    before, after = (max(added, LEAST_KILOBYTES) for added in kilobytes)
    return [
        label,
        counts,
        tuple(runs[0].rows for runs in usages),
        times,
        Judged.at_most(times[1] / times[0], MAX_GROWTH_COST),
        kilobytes,
        Judged.at_most(after / before, MAX_GROWTH_COST),
    ]
