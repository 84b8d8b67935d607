"""Every link between the project's pages leads to a file, and to a heading if it names one."""

import os
import re
from pathlib import Path

from harness import ROOT

FENCE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")


def pages(root):
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [
            name for name in subfolders if name not in ("target", "node_modules") and name[0] != "."
        ]
        yield from (Path(folder, name) for name in names if name.endswith(".md"))


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(root):
    for page in pages(root):
        for path, anchor in LINK.findall(prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (
                anchor and target.suffix == ".md" and anchor not in anchors(target)
            ):
                yield str(page.relative_to(root)), path, anchor


def test_links_resolve():
    assert ROOT / "docs" / "cookbook.md" in pages(ROOT)
    assert list(broken_links(ROOT)) == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "a.md").write_text("## `zkey`: a point\n```sh\n# comment\n```\n[1](#zkey-a-point)")
    (tmp_path / "b.md").write_text("[2](a.md#zkey-a-point) [3](a.md#comment) [4](c.md) [5](#gone)")
    assert list(broken_links(tmp_path)) == [
        ("b.md", "a.md", "comment"),
        ("b.md", "c.md", ""),
        ("b.md", "", "gone"),
    ]
