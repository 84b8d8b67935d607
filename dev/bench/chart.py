"""The ratios as an SVG, in middle tones that read on light and dark pages alike."""

import math

from bench.results import Case, Ratio, Results

INK, BLUE, ORANGE = "#777d86", "#2f81f7", "#d1700a"
WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 760, 120, 150, 64, 40, 14


def svg(results: Results) -> str:
    cases = [case for case in results.cases if case.mode == "prepared" or case.workload == "tag"]
    ratios = [ratio.median for case in cases for _, _, ratio in _bars(case)]
    least, most = math.log(min([0.5, *ratios])), math.log(max([2, *ratios]))
    bottom = TOP + ROW * len(cases)

    def x(ratio: float) -> float:
        return round(LEFT + (math.log(ratio) - least) / (most - least) * (WIDTH - LEFT - RIGHT), 1)

    title = f"How many times faster geoprefix is: {results.points:,} points, log scale"
    parts = [f"<title>{title}</title>", _text(8, 20, title, 'font-size="15" font-weight="bold"')]
    legend = (
        (BLUE, "than PostGIS (geography; geometry for shapes)"),
        (ORANGE, "than the fastest other peer"),
    )
    for left, (colour, label) in zip((8, 380), legend, strict=True):
        parts += [_bar(left, left + BAR, 32, colour), _text(left + BAR + 6, 44, label)]
    for tick in (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000):
        if least <= math.log(tick) <= most:
            line = f'd="M{x(tick)} {TOP - 6}V{bottom}" opacity="{1 if tick == 1 else 0.25}"'
            parts.append(f'<path {line} stroke="{INK}"/>')
            parts.append(_text(x(tick), bottom + 16, f"{tick:g}", 'text-anchor="middle"'))
    for number, case in enumerate(cases):
        top = TOP + ROW * number
        parts.append(_text(LEFT - 10, top + BAR + 5, case.workload, 'text-anchor="end"'))
        for colour, peer, ratio in _bars(case):
            y = top + (BAR + 2) * (colour == ORANGE)
            start, end = sorted((x(1), x(ratio.median)))
            label = f"{ratio.median:.3g} {peer}" + ": a loss" * (ratio.median < 1)
            parts += [_bar(start, end, y, colour), _text(end + 6, y + BAR - 2, label)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 26}" role="img"'
        f' font-family="sans-serif" font-size="13" fill="{INK}">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _bars(case: Case) -> list[tuple[str, str, Ratio]]:
    postgis = "geometry" if case.layer else "geography"
    bars = [(BLUE, postgis, case.ratios[postgis])] if postgis in case.ratios else []
    if others := [name for name in case.ratios if name != postgis]:
        best = min(others, key=lambda name: case.ratios[name].median)
        bars.append((ORANGE, best, case.ratios[best]))
    return bars


def _bar(start: float, end: float, y: float, colour: str) -> str:
    return f'<rect x="{start}" y="{y}" width="{end - start:.1f}" height="{BAR}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{text}</text>'
