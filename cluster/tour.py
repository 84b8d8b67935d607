"""Shards real places, shows where queries go, and rebalances under load."""

import time

from cluster.job import scalar
from cluster.local import CONTENTS, Cluster, servers
from cluster.move import move
from cluster.split import split
from cluster.traffic import traffic
from harness import build, postgres

NAMES = "SELECT convert_from(value, 'UTF8') FROM items WHERE starts_with(context, 'place/')"
QUERIES = {
    "20 km around Berlin": "AND zkey_dwithin(at, zkey(13.405, 52.52), 20000) ORDER BY at",
    "50 km around Tokyo": "AND zkey_dwithin(at, zkey(139.69, 35.69), 50000) ORDER BY at",
    "a viewport on California": "AND at <@ zbox(-124, 32, -114, 42) ORDER BY at",
    "160 km across the antimeridian": "AND zkey_dwithin(at, zkey(180, -17.5), 160e3) ORDER BY at",
    "the 5 nearest to Cairo": "ORDER BY at <-> zkey(31.24, 30.04) LIMIT 5",
}


def tour() -> None:
    installation = postgres.stage()
    build.install_extension(installation)
    print(f"Starting a coordinator and three shards: PostgreSQL {installation.version} on loopback")
    with servers(installation) as running, Cluster(running, "store") as cluster:
        cluster.partition()
        cluster.load_places()
        show(cluster)
        rebalance(cluster)
        show(cluster)
    print("\nThe servers are removed. To shard your own, see cluster/README.md.")


def show(cluster: Cluster) -> None:
    print()
    placement = "SELECT partition::text, shard, bounds FROM placement ORDER BY 1"
    for name, shard, bounds in cluster.db.execute(placement).fetchall():
        count = scalar(cluster.db, f"SELECT count(*) FROM {name}")
        print(f"{name:10} {shard} {count:5} rows  {bounds.removeprefix('FOR VALUES ')}")
    print("\nEach answer is checked against a single table's.")
    for title, clauses in QUERIES.items():
        rows, shards = cluster.ask(f"{NAMES} {clauses}")
        print(f"{title:31} {len(rows):3} places, such as {rows[0][0]:18} {', '.join(shards)}")


def rebalance(cluster: Cluster) -> None:
    def report(step: str) -> None:
        print(f"{time.monotonic() - start:7.3f} s  {step:14} {len(tally.writes):5} writes so far")
        if step == "copied":
            tally.await_writes(200)

    with traffic(cluster) as tally:
        start = time.monotonic()
        print("\nSplitting items_3 while three clients check in and search")
        split(cluster.dsn(), "items_3", cluster.dsn("shard3"), report)
        print("Moving items_3_b from shard3 to shard1")
        move(cluster.dsn(), "items_3_b", cluster.shard("shard3"), cluster.shard("shard1"), report)
    rows, _ = cluster.ask(CONTENTS)
    print(
        f"{len(tally.writes)} writes and {len(tally.reads)} searches, none failed; the slowest took"
        f" {1000 * max(tally.writes + tally.reads):.0f} ms."
        f" All {len(rows)} rows match the single table's."
    )
