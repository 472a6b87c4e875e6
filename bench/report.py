"""What every suite leaves behind: a table on the terminal, and build/bench/SUITE.json."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Row:
    """One comparison. `ours` and `peer` are seconds for the same work."""

    case: str
    ours: float
    peer: float
    target: float | None = None  # The least speed that meets the project's goal.
    details: Mapping[str, object] = field(default_factory=dict)  # More keys for the file.

    @property
    def speed(self) -> float:
        """Ours, as a multiple of the peer's."""
        return self.peer / self.ours

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        return f"{self.target:.2f}x {'met' if self.speed >= self.target else 'MISSED'}"

    def as_json(self) -> dict[str, object]:
        row: dict[str, object] = {"case": self.case, "ours": self.ours, "peer": self.peer}
        if self.target is not None:
            row |= {"target": self.target, "met": self.speed >= self.target}
        return {**row, **self.details}


def format_seconds(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.2f} {unit}"
    return f"{seconds * 1e6:.1f} us"


def print_table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> None:
    """Aligns the first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    for first, *rest in [header, ["-" * width for width in widths], *lines]:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())


def write_json(suite: str, device: str, rows: Sequence[Row], **about: object) -> None:
    """`about` adds keys beside "device" and "rows"."""
    path = Path(os.environ.get("OPSERVE_BENCH_OUTPUT", ROOT / "build/bench")) / f"{suite}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {"device": device, **about, "rows": [row.as_json() for row in rows]}
    path.write_text(json.dumps(content, indent=2) + "\n")
    print(f"\nWrote {path}")


def report(suite: str, device: str, rows: Sequence[Row], **about: object) -> None:
    """Prints the plain table and writes the file. A suite with more to show uses the parts."""
    print(f"\n{suite} on {device}\n")
    print_table(
        ["case", "ours", "peer", "speed", "target"],
        [
            [r.case, format_seconds(r.ours), format_seconds(r.peer), f"{r.speed:.2f}x", r.verdict]
            for r in rows
        ],
    )
    write_json(suite, device, rows, **about)
