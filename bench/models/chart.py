"""Draws the results of `bench/run models`: the speed over the peer under load.

python -m bench.models.chart CHART.svg RESULTS.json...
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.svg import text, write_svg

LABELS, PANEL, ONE, LINE = 150, 200, 70, 22  # In pixels. ONE is the length of the peer's speed.
LONGEST = 2.1


def panel(title: str, rows: list[dict[str, Any]], left: int) -> Iterator[str]:
    yield text(left, 20, title, 'font-weight="bold"')
    for line, row in enumerate(rows):
        y, speed = 45 + LINE * line, row["peer"] / row["ours"]
        length, colour = min(speed, LONGEST) * ONE, "#9cc3e6" if speed >= 1 else "#f0c090"
        yield text(left - 6, y + 4, row["model"], 'text-anchor="end"')
        yield f'<rect x="{left}" y="{y - 8}" width="{length:.0f}" height="16" fill="{colour}"/>'
        yield text(left + max(length, ONE) + 4, y + 4, f"{speed:.2f}x")
    bottom = 38 + LINE * len(rows)
    yield f'<path d="M{left + ONE} 30V{bottom}" stroke="#134"/>'
    peer = " or ".join(sorted({re.split(r",| \d", row["peer_name"])[0] for row in rows}))
    yield text(left + ONE, bottom + 14, peer, 'text-anchor="middle"')


def main(chart: str, *files: str) -> None:
    panels: dict[str, list[dict[str, Any]]] = {}
    for results in (json.loads(Path(file).read_text()) for file in files):
        for row in (row for row in results["rows"] if row["callers"] > 1):
            device = results["device"] if row["portable"] else f"PoCL, {results['cores']} cores"
            panels.setdefault(f"{device}, {row['precision']}", []).append(row)
    parts: list[str] = []
    for i, (title, rows) in enumerate(panels.items()):
        parts += panel(title, rows, LABELS + (LABELS + PANEL) * i)
    lines = max(map(len, panels.values()))
    write_svg(Path(chart), (LABELS + PANEL) * len(panels), 60 + LINE * lines, parts)


if __name__ == "__main__":
    main(*sys.argv[1:])
