"""What the charts share."""

from collections.abc import Iterable
from html import escape
from pathlib import Path


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def write_svg(path: Path, width: int, height: int, parts: Iterable[str]) -> None:
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
        f'height="{height}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        *parts,
        "</svg>\n",
    ]
    path.write_text("\n".join(lines))
