"""The manual's examples: finding them in a page, running them, and comparing what they print.

A `sql` fence is run with `psql --quiet`, so only queries print anything. If the next thing on the
page is a `text` fence, that is the expected output. If it is a `plan` fence, it is the expected
output of EXPLAIN, apart from its numbers. Other fences, such as `pgsql`, are not run.
"""

import re
import textwrap
from dataclasses import dataclass

from harness.server import Server

EXAMPLE = re.compile(
    r"^```sql\n(?P<sql>(?:(?!```).*\n)*)```$"
    r"(?:\n+```(?P<kind>text|plan)\n(?P<shown>(?:(?!```).*\n)*)```$)?",
    re.MULTILINE,
)
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]\d+)?")
# psql's frame around a plan, and the lines that only some versions or some runs print.
PLAN_NOISE = re.compile(
    r"\s*(?:QUERY PLAN|-+|\(\d+ rows?\)|Planning:"
    r"|(?:Buffers|I/O Timings|Index Searches|Disabled|Storage|Planning Time|Execution Time):.*)?"
)
SEPARATOR = "-- next example --"


@dataclass(frozen=True)
class Example:
    line: int
    sql: str
    # The output's fence, and where its content lies in the page. None if no output is shown.
    kind: str | None
    shown: str | None
    span: tuple[int, int]

    def agrees_with(self, printed: str) -> bool:
        if self.shown is None:
            return True
        essence = _plan_outline if self.kind == "plan" else _trimmed
        return essence(printed) == essence(self.shown)

    def as_shown(self, printed: str) -> str:
        """The output as the page should give it."""
        return (_plan_lines if self.kind == "plan" else _trimmed)(printed) + "\n"


def examples(page: str) -> list[Example]:
    return [
        Example(
            line=page.count("\n", 0, match.start()) + 1,
            sql=match["sql"],
            kind=match["kind"],
            shown=match["shown"],
            span=match.span("shown"),
        )
        for match in EXAMPLE.finditer(page)
    ]


def run(server: Server, dbname: str, setup: str, to_run: list[Example]) -> list[str]:
    """What each example prints, when they all run in one psql session after `setup`."""
    parts = [f"{setup}\n\\pset format aligned\n\\pset tuples_only off\n"]
    parts += [example.sql for example in to_run]
    script = f"\\echo '{SEPARATOR}'\n".join(parts)
    return server.psql("-f", "-", dbname=dbname, stdin=script).split(SEPARATOR)[1:]


def stale(to_check: list[Example], outputs: list[str]) -> list[tuple[Example, str]]:
    """The examples whose output differs from the page's, each with what the page should show."""
    return [
        (example, example.as_shown(printed))
        for example, printed in zip(to_check, outputs, strict=True)
        if not example.agrees_with(printed)
    ]


def rewritten(page: str, corrections: list[tuple[Example, str]]) -> str:
    for example, output in reversed(corrections):
        start, end = example.span
        page = page[:start] + output + page[end:]
    return page


def _trimmed(output: str) -> str:
    return "\n".join(line.rstrip() for line in output.splitlines()).strip("\n")


def _plan_lines(output: str) -> str:
    lines = _trimmed(output).splitlines()
    return textwrap.dedent("\n".join(line for line in lines if not PLAN_NOISE.fullmatch(line)))


def _plan_outline(output: str) -> str:
    return NUMBER.sub("#", _plan_lines(output))
