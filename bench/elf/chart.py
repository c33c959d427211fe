"""Draws each system library's speed-up against glibc's time, from the results of `make bench`, as an SVG chart."""

import dataclasses
import json
import math
import statistics
import sys
from pathlib import Path

WIDTH, HEIGHT = 760, 460
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 24, 64, HEIGHT - 52
# The chart has no background, so each colour has a contrast of at least 3.5 with both a white and a near-black page.
INK = "#757d87"
SPEEDUP_TICKS = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7, 10, 20, 50, 100)
TIME_TICKS_NS = tuple(step * 10**power for power in range(3, 10) for step in (1, 3))


@dataclasses.dataclass(frozen=True)
class Series:
    figure: str
    title: str
    colour: str
    marker: str  # a path around the current point; the shapes tell the series apart without colour


SERIES = (
    Series("speedup", "First load", "#2f81f7", "m-2.4 0a2.4 2.4 0 1 0 4.8 0a2.4 2.4 0 1 0-4.8 0"),
    Series("prepared_speedup", "Prepared", "#d1660f", "m0-3 3 5.2h-6z"),
)


@dataclasses.dataclass(frozen=True)
class LogAxis:
    low: float
    high: float
    start: float
    end: float

    @staticmethod
    def around(values: list[float], start: float, end: float) -> "LogAxis":
        return LogAxis(min(values) / 1.15, max(values) * 1.15, start, end)

    def place(self, value: float) -> float:
        return self.start + (self.end - self.start) * math.log(value / self.low) / math.log(self.high / self.low)

    def ticks(self, candidates: tuple[float, ...]) -> list[float]:
        return [tick for tick in candidates if self.low <= tick <= self.high]


def text(x: float, y: float, words: str, attributes: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def time_text(ns: float) -> str:
    return f"{ns / 1e3:g} µs" if ns < 1e6 else f"{ns / 1e6:g} ms"


def grid(times: LogAxis, speedups: LogAxis) -> list[str]:
    parts = []
    for tick in times.ticks(TIME_TICKS_NS):
        parts.append(f'<path d="M{times.place(tick):.1f} {TOP}V{BOTTOM}" stroke="{INK}" opacity="0.25"/>')
        parts.append(text(times.place(tick), BOTTOM + 18, time_text(tick)))
    for tick in speedups.ticks(SPEEDUP_TICKS):
        parts.append(f'<path d="M{LEFT} {speedups.place(tick):.1f}H{RIGHT}" stroke="{INK}" opacity="0.25"/>')
        parts.append(text(LEFT - 8, speedups.place(tick) + 4, f"{tick:g}×", 'text-anchor="end"'))
    level = speedups.place(1)
    return [
        *parts,
        f'<path d="M{LEFT} {level:.1f}H{RIGHT}" stroke="{INK}" stroke-width="2"/>',
        text(RIGHT - 4, level + 16, "as fast as glibc", 'text-anchor="end"'),
        text((LEFT + RIGHT) / 2, HEIGHT - 10, "glibc's time for the library"),
    ]


def chart(libraries: list[dict[str, float]]) -> str:
    times = LogAxis.around([library["glibc_ns"] for library in libraries], LEFT, RIGHT)
    speedups = LogAxis.around([0.9, *(library[series.figure] for library in libraries for series in SERIES)], BOTTOM, TOP)
    title = f"Speed-up over glibc's dlopen, for each of {len(libraries)} system libraries"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
        f' font-family="sans-serif" font-size="13" fill="{INK}" role="img">',
        f"<title>{title}</title>",
        text(LEFT, 22, title, 'font-size="15" font-weight="bold"'),
        *grid(times, speedups),
    ]
    for index, series in enumerate(SERIES):
        median = statistics.median(library[series.figure] for library in libraries)
        x = LEFT + 220 * index
        parts.append(f'<path d="M0 0{series.marker}" transform="translate({x + 5} 42) scale(1.8)" fill="{series.colour}"/>')
        parts.append(text(x + 16, 46, f"{series.title}, median {median:.2f}×", 'text-anchor="start"'))
        parts.append(f'<g fill="{series.colour}" fill-opacity="0.7">')
        for library in libraries:
            x_y = f"{times.place(library['glibc_ns']):.1f} {speedups.place(library[series.figure]):.1f}"
            parts.append(f'<path d="M{x_y}{series.marker}"/>')
        parts.append("</g>")
    return "\n".join([*parts, "</svg>", ""])


def main() -> None:
    runs = json.loads(Path(sys.argv[1]).read_text())["benchmarks"]
    libraries = [run for run in runs if run["name"].startswith("system/") and "speedup" in run]
    if not libraries:
        sys.exit(f"{sys.argv[1]} has no system libraries; run `make bench FILTER=system/` first")
    Path(sys.argv[2]).write_text(chart(libraries), encoding="utf-8")


if __name__ == "__main__":
    main()
