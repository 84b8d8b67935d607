"""The comparison of grains in examples/grain.sql."""

import pytest

from harness import ROOT
from harness.client import Connection
from harness.server import Server
from tests.support import value


@pytest.mark.parametrize("installed", [True, False])
def test_cover_reads_least_for_the_same_matches(
    server: Server, db: Connection, installed: bool
) -> None:
    if not installed:
        db.execute("DROP EXTENSION geoprefix")
    output = server.psql("-f", ROOT / "examples" / "grain.sql", dbname=db.info.dbname)
    table = [line.split("|") for line in output.splitlines()]

    for radius in ("1", "0.25"):
        _, methods, _, candidates, matches = zip(*(r for r in table if r[0] == radius), strict=True)
        flat, bucket, block, cover = map(float, candidates)
        assert "zkey_planar_dwithin" in methods[-1]
        assert len(set(matches)) == 1
        assert 1 < float(matches[0]) <= cover < block <= bucket < flat

    assert value(db, "SELECT to_regnamespace('grain')") is None
    assert value(db, "SELECT to_regtype('zkey') IS NOT NULL") == installed
