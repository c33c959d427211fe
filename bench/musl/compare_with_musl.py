"""Times first loads of libraries built for musl through dlgraft, plain and prepared, beside musl's dlopen."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path


def report_of(dlgraft: Path, *command: str | Path) -> list[int]:
    done = subprocess.run(command, stdout=subprocess.PIPE, env={"LD_LIBRARY_PATH": str(dlgraft.parent)}, check=True)
    return [int(word) for word in done.stdout.split()]


def measure(dlgraft: Path, program: Path, libraries: list[Path], runs: int) -> list[tuple[float, float]]:
    """The microseconds and page faults of musl's loads, of plain ones and of ones with a cache."""
    # Beside the program, since the system's temporary folder may be mounted noexec.
    with tempfile.TemporaryDirectory(dir=program.parent) as cache:
        ways = [("musl", ""), ("dlgraft", ""), ("dlgraft", cache)]
        # They take turns, so that a busy machine slows them alike. The first round writes the images.
        rounds = [[report_of(dlgraft, program, *way, *libraries) for way in ways] for _ in range(runs + 1)][1:]
    return [
        (statistics.median(row[0] for row in reports) / 1000, statistics.median(row[1] for row in reports))
        for reports in zip(*rounds)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dlgraft", type=Path, help="libdlgraft.so")
    parser.add_argument("program", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=201)
    arguments = parser.parse_args()

    def print_row(name: str, libraries: list[Path]) -> tuple[float, float]:
        costs = measure(arguments.dlgraft.resolve(), arguments.program.resolve(), libraries, arguments.runs)
        musl, plain, prepared = (time for time, _ in costs)
        print(
            f"| {name} | {sum(path.stat().st_size for path in libraries) // 1024} | {musl:.0f} | {plain:.0f} "
            f"| {musl / plain:.2f} | {prepared:.0f} | {musl / prepared:.2f} "
            f"| {' / '.join(f'{faults:.0f}' for _, faults in costs)} |",
            flush=True,
        )
        return musl / plain, musl / prepared

    print(f"First load in a fresh musl process, in microseconds (median of {arguments.runs})\n")
    print("| Library | KiB | musl | dlgraft | Speed-up | Prepared | Speed-up | Page faults |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    libraries: list[Path] = [path.resolve() for path in arguments.libraries]
    libraries.sort(key=lambda path: path.stat().st_size)
    ratios = [print_row(library.stem, [library]) for library in libraries]
    plain, prepared = (statistics.geometric_mean(column) for column in zip(*ratios))
    print(f"| Geometric mean | | | | {plain:.2f} | | {prepared:.2f} | |")
    print_row("All, in one process", libraries)
    return 0


if __name__ == "__main__":
    sys.exit(main())
