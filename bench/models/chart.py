"""Draws the results of `bench/run models`: the speed over the peer under load.

python -m bench.models.chart CHART.svg RESULTS.json...
"""

import json
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.svg import text, write_svg

LABELS, PANEL, ONE, LINE = 150, 200, 70, 22  # In pixels. ONE is the length of the peer's speed.
LONGEST = 2.1
COLUMNS = 3


def panel(title: str, rows: list[dict[str, Any]], left: int, top: int) -> Iterator[str]:
    yield text(left, top + 20, title, 'font-weight="bold"')
    for line, row in enumerate(rows):
        y, speed = top + 45 + LINE * line, row["peer"] / row["ours"]
        length, colour = min(speed, LONGEST) * ONE, "#9cc3e6" if speed >= 1 else "#f0c090"
        yield text(left - 6, y + 4, row["model"], 'text-anchor="end"')
        yield f'<rect x="{left}" y="{y - 8}" width="{length:.0f}" height="16" fill="{colour}"/>'
        yield text(left + max(length, ONE) + 4, y + 4, f"{speed:.2f}x")
    bottom = top + 38 + LINE * len(rows)
    yield f'<path d="M{left + ONE} {top + 30}V{bottom}" stroke="#134"/>'
    peer = " or ".join(sorted({re.split(r",| \d", row["peer_name"])[0] for row in rows}))
    yield text(left + ONE, bottom + 14, peer, 'text-anchor="middle"')


def main(chart: str, *files: str) -> None:
    panels: dict[str, list[dict[str, Any]]] = {}
    for results in (json.loads(Path(file).read_text()) for file in files):
        for row in (row for row in results["rows"] if row["callers"] > 1):
            device = results["device"] if row["portable"] else f"PoCL, {results['cores']} cores"
            panels.setdefault(f"{device}, {row['precision']}", []).append(row)
    width, height = LABELS + PANEL, 60 + LINE * max(map(len, panels.values()))
    parts: list[str] = []
    for i, (title, rows) in enumerate(panels.items()):
        parts += panel(title, rows, LABELS + width * (i % COLUMNS), height * (i // COLUMNS))
    down = math.ceil(len(panels) / COLUMNS)
    write_svg(Path(chart), width * min(len(panels), COLUMNS), height * down, parts)


if __name__ == "__main__":
    main(*sys.argv[1:])
