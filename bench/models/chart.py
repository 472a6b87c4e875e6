"""Draws the results of `bench/run models`: the speed over the peer under load.

python -m bench.models.chart CHART.svg RESULTS.json...
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.svg import text, write_svg

LABELS, PANEL, ONE, LINE = 110, 200, 70, 22  # In pixels. ONE is the length of the peer's speed.
LONGEST = 2.1


def panel(title: str, rows: list[dict[str, Any]], left: int) -> Iterator[str]:
    yield text(left, 20, title, 'font-weight="bold"')
    for line, row in enumerate(rows):
        y, speed = 45 + LINE * line, row["peer"] / row["ours"]
        length, colour = min(speed, LONGEST) * ONE, "#9cc3e6" if speed >= 1 else "#f0c090"
        yield f'<rect x="{left}" y="{y - 8}" width="{length:.0f}" height="16" fill="{colour}"/>'
        yield text(left + max(length, ONE) + 4, y + 4, f"{speed:.2f}x")
    bottom = 38 + LINE * len(rows)
    yield f'<path d="M{left + ONE} 30V{bottom}" stroke="#134"/>'
    peer = "PyTorch" if "PyTorch" in rows[0]["peer_name"] else "ONNX Runtime"
    yield text(left + ONE, bottom + 14, peer, 'text-anchor="middle"')


def main(chart: str, *files: str) -> None:
    panels: dict[str, list[dict[str, Any]]] = {}
    for results in (json.loads(Path(file).read_text()) for file in files):
        for row in (row for row in results["rows"] if row["callers"] > 1):
            device = results["device"] if row["portable"] else f"PoCL, {results['cores']} cores"
            panels.setdefault(f"{device}, {row['precision']}", []).append(row)
    models = [row["model"] for row in next(iter(panels.values()))]
    parts = [text(4, 49 + LINE * line, model) for line, model in enumerate(models)]
    for i, (title, rows) in enumerate(panels.items()):
        parts += panel(title, rows, LABELS + PANEL * i)
    write_svg(Path(chart), LABELS + PANEL * len(panels), 60 + LINE * len(models), parts)


if __name__ == "__main__":
    main(*sys.argv[1:])
