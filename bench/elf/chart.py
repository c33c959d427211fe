"""Draws the first-load results of `make bench` as an SVG chart."""

import json
import math
import sys
from pathlib import Path

LEFT, PLOT, ROW, TOP = 150, 520, 40, 56
SERIES = (("speedup", "first load", "#2b6cb0"), ("prepared_speedup", "from a prepared image", "#dd8a1d"))


def main() -> None:
    runs = json.loads(Path(sys.argv[1]).read_text())["benchmarks"]
    rows = [(run["name"].split("/")[1], run) for run in runs if run["name"].startswith("first_load/")]
    largest = math.ceil(max(run[field] for _, run in rows for field, _, _ in SERIES))
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + PLOT + 50}" height="{bottom + 44}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20" font-size="14" font-weight="bold">Times as fast as glibc\'s dlopen</text>',
    ]
    for index, (_, title, colour) in enumerate(SERIES):
        parts.append(f'<rect x="{LEFT + 100 * index}" y="30" width="11" height="11" fill="{colour}"/>')
        parts.append(f'<text x="{LEFT + 100 * index + 16}" y="40">{title}</text>')
    for tick in range(largest + 1):
        x = LEFT + PLOT * tick / largest
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{"#444" if tick == 1 else "#e4e4e4"}"/>')
        parts.append(f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{tick}</text>')
    parts.append(f'<text x="{LEFT + PLOT / largest:.0f}" y="{bottom + 31}" text-anchor="middle">glibc</text>')
    for row, (name, run) in enumerate(rows):
        parts.append(f'<text x="{LEFT - 8}" y="{TOP + ROW * row + 20}" text-anchor="end">{name}</text>')
        for index, (field, _, colour) in enumerate(SERIES):
            y, width = TOP + ROW * row + 16 * index, PLOT * run[field] / largest
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="14" fill="{colour}"/>')
            parts.append(f'<text x="{LEFT + width + 5:.0f}" y="{y + 11}">{run[field]:.2f}</text>')
    Path(sys.argv[2]).write_text("\n".join([*parts, "</svg>", ""]))


if __name__ == "__main__":
    main()
