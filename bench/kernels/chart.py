"""Draws the results of `bench/run kernels`.

python -m bench.kernels.chart CHART.svg RESULTS.json...
"""

import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.svg import text, write_svg

PANEL, LABELS, FULL, LINE = 440, 130, 250, 20  # In pixels.


def shares_by_kind(results: dict[str, Any]) -> dict[str, list[float]]:
    kinds: dict[str, list[float]] = defaultdict(list)
    for row in results["rows"]:
        kind = "convert" if row["op"] == "convert" else f"{row['op']} {row['dtype']}"
        kinds[kind.replace("_conv", "").replace("reduce_", "")].append(row["limit"] / row["ours"])
    return dict(sorted(kinds.items()))


def panel(results: dict[str, Any], left: int) -> Iterator[str]:
    """A bar for each kind's geometric mean, and a dot for each case."""
    zero, kinds = left + LABELS, shares_by_kind(results)
    bottom = 40 + LINE * len(kinds)
    yield text(zero, 20, results["device"], 'font-weight="bold"')
    for share in (0, 0.5, 1):
        yield f'<path d="M{zero + share * FULL:.0f} 30V{bottom}" stroke="#ccc"/>'
        yield text(zero + share * FULL, bottom + 14, f"{share:.0%}", 'text-anchor="middle"')
    for line, (kind, shares) in enumerate(kinds.items()):
        y, mean = 45 + LINE * line, statistics.geometric_mean(shares)
        yield text(zero - 6, y + 4, f"{kind}: {mean:.0%}", 'text-anchor="end"')
        yield f'<rect x="{zero}" y="{y - 7}" width="{mean * FULL:.0f}" height="14" fill="#9cc3e6"/>'
        for share in shares:
            yield f'<circle cx="{zero + min(share, 1.22) * FULL:.0f}" cy="{y}" r="2" fill="#134"/>'


def main(chart: str, *files: str) -> None:
    results = [json.loads(Path(file).read_text()) for file in files]
    height = 65 + LINE * max(len(shares_by_kind(result)) for result in results)
    parts = (line for i, result in enumerate(results) for line in panel(result, PANEL * i))
    write_svg(Path(chart), PANEL * len(results), height, parts)


if __name__ == "__main__":
    main(*sys.argv[1:])
