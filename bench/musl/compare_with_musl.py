"""Times first loads of libraries built for musl through dlgraft, plain and prepared, beside musl's dlopen."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path


def report_of(dlgraft: Path, *command: str) -> list[int]:
    environment = {"LD_LIBRARY_PATH": str(dlgraft.parent)}
    done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True)
    return [int(word) for word in done.stdout.split()]


def measure(dlgraft: Path, program: Path, library: Path, runs: int) -> list[tuple[float, float]]:
    """The microseconds and page faults of musl's load, of a plain one and of one with a cache."""
    # Beside the program, since the system's temporary folder may be mounted noexec.
    with tempfile.TemporaryDirectory(dir=program.parent) as cache:
        ways = [("musl", str(library)), ("dlgraft", str(library)), ("dlgraft", str(library), cache)]
        # They take turns, so that a busy machine slows them alike. The first round writes the image.
        rounds = [[report_of(dlgraft, str(program), *way) for way in ways] for _ in range(runs + 1)][1:]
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

    print(f"First load in a fresh musl process: microseconds, and page faults (median of {arguments.runs})\n")
    print("| Library | KiB | musl | Plain | Prepared | musl / plain | musl / prepared | Faults, in that order |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    over_plain, over_prepared = [], []
    for library in sorted(arguments.libraries, key=lambda path: path.stat().st_size):
        costs = measure(arguments.dlgraft.resolve(), arguments.program.resolve(), library.resolve(), arguments.runs)
        musl, plain, prepared = (time for time, _ in costs)
        over_plain.append(musl / plain)
        over_prepared.append(musl / prepared)
        print(
            f"| {library.stem} | {library.stat().st_size // 1024} | {musl:.0f} | {plain:.0f} | {prepared:.0f} "
            f"| {over_plain[-1]:.2f} | {over_prepared[-1]:.2f} | {', '.join(f'{faults:.0f}' for _, faults in costs)} |",
            flush=True,
        )
    means = " | ".join(f"{statistics.geometric_mean(ratios):.2f}" for ratios in (over_plain, over_prepared))
    print(f"| Geometric mean | | | | | {means} | |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
