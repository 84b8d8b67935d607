"""Every SQL block in the manual runs, on the demo's places."""

import re

import pytest

from harness import DEV, ROOT
from tests.support import need

PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```sql\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", PAGES)
def test_sql_in_the_manual(server, db, page):
    db.execute("DROP EXTENSION geoprefix")
    script = "\n".join(PAGES[page])
    if "CREATE EXTENSION postgis" in script:
        need(db, "postgis")
        db.execute("DROP EXTENSION postgis")
    if not script.startswith("CREATE EXTENSION geoprefix"):
        script = f"\\cd '{DEV}/demo'\n\\i load.sql\n{script}"
    assert server.psql("-f", "-", dbname=db.info.dbname, stdin=script)
