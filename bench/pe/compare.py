"""Times first loads of real DLLs beside LoadLibraryA inside Wine: through dlgraft on Linux, and inside Wine."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MINGW = Path("/usr/x86_64-w64-mingw32")
MINGW_DLLS = [
    (MINGW / "lib/zlib1.dll", "deflate"),
    (MINGW / "lib/libwinpthread-1.dll", "pthread_create"),
    (MINGW / "bin/libgcrypt-20.dll", "gcry_md_open"),
]
MSVC_DLLS = [
    ("zlib.dll", "deflate"),
    ("lz4.dll", "LZ4_compress_default"),
    ("zstd.dll", "ZSTD_compress"),
    ("sqlite3.dll", "sqlite3_open"),
]


class Cost(NamedTuple):
    microseconds: float
    private_kib: float


def report_of(command: list[str], dll: Path) -> list[float]:
    # Into a file, since Wine's services would hold a pipe open. From the DLL's folder, so Wine finds its dependencies.
    with tempfile.TemporaryFile() as output:
        subprocess.run(command, cwd=dll.parent, stdout=output, check=True, timeout=300)
        output.seek(0)
        return [float(word) for word in output.read().split()]


def median_cost(reports: list[list[float]]) -> Cost:
    return Cost(statistics.median(row[0] for row in reports) / 1000, statistics.median(row[1] for row in reports))


def measure(program: Path, dll: Path, symbol: str, runs: int) -> tuple[Cost, Cost, float]:
    """The costs of a plain and a prepared load, and Wine's microseconds."""
    # Beside the program, since the system's temporary folder may be mounted noexec.
    with tempfile.TemporaryDirectory(dir=program.parent) as cache:
        ours = [str(program), str(dll), symbol]
        rounds = []
        # They take turns, so that a busy machine slows them alike. The first round warms the caches and writes the
        # images. What follows Wine competes with its services, so a load that is not counted comes in between.
        for _ in range(runs + 1):
            wine = report_of(["wine", f"{program}.exe", str(dll), symbol], dll)
            report_of(ours, dll)
            rounds.append((report_of(ours, dll), report_of([*ours, cache], dll), wine))
    plain, prepared, wines = (list(reports) for reports in zip(*rounds[1:]))
    if not all(is_prepared for _, _, is_prepared in prepared):
        sys.exit(f"{dll} was not loaded from a prepared image; DLGRAFT_DEBUG=libs tells why")
    return median_cost(plain), median_cost(prepared), statistics.median(report[0] for report in wines) / 1000


def measure_in_wine(program: Path, dll: Path, symbol: str, runs: int) -> tuple[float, float]:
    """The microseconds in a Windows host: through dlgraft, and through LoadLibraryA."""
    commands = [["wine", f"{program}{kind}.exe", str(dll), symbol] for kind in ("-dlgraft", "")]
    rounds = [[report_of(command, dll)[0] / 1000 for command in commands] for _ in range(runs + 1)]
    ours, systems = (statistics.median(times) for times in zip(*rounds[1:]))
    return ours, systems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="first-load, with its two builds for Windows beside it")
    parser.add_argument("msvc_folder", type=Path)
    parser.add_argument("duckdb", type=Path)
    parser.add_argument("--runs", type=int, default=21)
    arguments = parser.parse_args()

    cases = [("MinGW", dll, symbol) for dll, symbol in MINGW_DLLS]
    if arguments.msvc_folder.is_dir():
        cases += [("MSVC", arguments.msvc_folder.resolve() / name, symbol) for name, symbol in MSVC_DLLS]
    else:
        print("The MSVC-built DLLs are left out: fetching them needs micromamba.", file=sys.stderr)
    if arguments.duckdb.is_file():
        cases.append(("MSVC", arguments.duckdb.resolve(), "duckdb_open"))
    else:
        print("duckdb.dll is left out: fetching it needs npm.", file=sys.stderr)

    print(f"First load of a DLL in a fresh process: microseconds, and private KiB (median of {arguments.runs})\n")
    print("| DLL | Built by | Plain | Prepared | Wine | Wine / plain | Plain / prepared | Plain KiB | Prepared KiB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    over_wine, over_plain = [], []
    for compiler, dll, symbol in cases:
        plain, prepared, wine = measure(arguments.program.resolve(), dll, symbol, arguments.runs)
        over_wine.append(wine / plain.microseconds)
        over_plain.append(plain.microseconds / prepared.microseconds)
        print(
            f"| {dll.name} | {compiler} | {plain.microseconds:.0f} | {prepared.microseconds:.0f} | {wine:.0f} "
            f"| {over_wine[-1]:.1f} | {over_plain[-1]:.1f} | {plain.private_kib:.0f} | {prepared.private_kib:.0f} |",
            flush=True,
        )
    means = " | ".join(f"{statistics.geometric_mean(ratios):.1f}" for ratios in (over_wine, over_plain))
    print(f"| Geometric mean | | | | | {means} | | |")

    print(f"\nThe same in a Windows host, inside Wine: microseconds (median of {arguments.runs})\n")
    print("| DLL | Built by | dlgraft | LoadLibrary | LoadLibrary / dlgraft |\n|---|---|--:|--:|--:|")
    ratios = []
    for compiler, dll, symbol in cases:
        ours, systems = measure_in_wine(arguments.program.resolve(), dll, symbol, arguments.runs)
        ratios.append(systems / ours)
        print(f"| {dll.name} | {compiler} | {ours:.0f} | {systems:.0f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| Geometric mean | | | | {statistics.geometric_mean(ratios):.2f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
