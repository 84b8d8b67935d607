"""Results as Markdown, JSON and a chart."""

import json
from dataclasses import asdict
from pathlib import Path

from bench import chart
from bench.results import Cell, Judged, Ratio, Results, Table


def write(results: Results, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "results.json").write_text(json.dumps(asdict(results), indent=2) + "\n")
    (directory / "report.md").write_text(markdown(results) + "\n", encoding="utf-8")
    if results.cases:
        (directory / "chart.svg").write_text(chart.svg(results), encoding="utf-8")
    latest = directory.with_name("latest")
    latest.unlink(missing_ok=True)
    latest.symlink_to(directory.name)


def markdown(results: Results) -> str:
    server = ", ".join(f"{name} {value}" for name, value in results.server.items())
    seconds = ", ".join(f"{name} {time:.0f}" for name, time in results.seconds.items())
    parts = [
        f"# {results.points:,} points",
        f"{results.machine}; {server}.",
        "Systems take turns. A ratio is the median (min-max) of the rounds, on the queries that"
        " both systems ran. A **miss** falls short of its target; in a **loss**, a peer is better.",
    ]
    if results.cases:
        parts.append("![How many times faster geoprefix is than its peers](chart.svg)")
    for table in results.tables:
        if table.rows:
            parts += [f"## {table.title}", _table(table), table.note]
    return "\n\n".join([*parts, f"Seconds by section, with loading: {seconds}."])


def _text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case str():
            return cell
        case tuple():
            return " / ".join(map(_text, cell))
        case Judged(value, verdict):
            return _text(value) + f" **{verdict}**" * bool(verdict)
        case Ratio(median, least, most):
            return _text(median) + f" ({_text(least)}-{_text(most)})" * (least < most)
        case _:
            return f"{cell:,.0f}" if abs(cell) >= 100 else f"{round(cell, 2):.3g}"


def _table(table: Table) -> str:
    """Padded, so that it also reads in a terminal."""
    rows = [[_text(cell) for cell in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(table.header, *rows, strict=True)]
    lines = [table.header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
