"""The manual's SQL runs on the demo's places, and prints what the manual shows.

`tests.manual` describes the fences. GEOPREFIX_REWRITE_DOCS=1 corrects the outputs in place.
"""

import os
from itertools import takewhile

import pytest

from harness import DEV, ROOT
from tests import manual
from tests.support import need, rows

PAGES = {
    page.name: page
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
    if manual.examples(page.read_text())
}
DEMO = f"\\cd '{DEV}/demo'\n\\i load.sql"
POSTGIS = "CREATE EXTENSION postgis"


@pytest.mark.parametrize("name", PAGES)
def test_sql_in_the_manual(server, db, name):
    """Without PostGIS, a page runs as far as the example that creates that extension."""
    page = PAGES[name].read_text()
    examples = runnable = manual.examples(page)
    if not rows(db, "SELECT FROM pg_available_extensions WHERE name = 'postgis'"):
        runnable = list(takewhile(lambda example: POSTGIS not in example.sql, examples))
    db.execute("DROP EXTENSION geoprefix")
    setup = "" if examples[0].sql.startswith("CREATE EXTENSION geoprefix") else DEMO

    stale = manual.stale(runnable, manual.run(server, db.info.dbname, setup, runnable))
    if stale and os.environ.get("GEOPREFIX_REWRITE_DOCS") == "1":
        PAGES[name].write_text(manual.rewritten(page, stale))
    elif stale:
        reports = (f"{name}:{old.line} shows\n{old.shown}but prints\n{new}" for old, new in stale)
        pytest.fail("\n".join(reports), pytrace=False)
    if runnable != examples:
        need(db, "postgis")


SAMPLE = """
```sql
CREATE TABLE t AS SELECT 41 AS n;
SELECT n + 1 AS answer FROM t;
```

```text
 answer
--------
     42
(1 row)
```

```pgsql
This is not run.
```

```sql
EXPLAIN (ANALYZE, COSTS OFF) SELECT * FROM t WHERE n > 0;
```

```plan
Seq Scan on t (actual time=9.9..9.9 rows=7 loops=1)
  Filter: (n > 0)
```

```sql
SELECT 1;
```

After a paragraph, this is no example's output:

```text
2
```
"""


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        ("     42", "     43", 2),
        ("(1 row)\n", "", 2),
        ("Seq Scan", "Index Scan", 18),
        ("  Filter: (n > 0)\n", "", 18),
    ],
)
def test_a_wrong_output_is_noticed_and_can_be_rewritten(server, db, right, wrong, line):
    outputs = manual.run(server, db.info.dbname, "", manual.examples(SAMPLE))
    assert not manual.stale(manual.examples(SAMPLE), outputs)

    page = SAMPLE.replace(right, wrong)
    stale = manual.stale(manual.examples(page), outputs)
    assert [example.line for example, _ in stale] == [line]

    corrected = manual.rewritten(page, stale)
    assert right in corrected
    assert not manual.stale(manual.examples(corrected), outputs)
