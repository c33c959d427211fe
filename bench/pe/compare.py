"""Times first loads of real DLLs through dlgraft, beside LoadLibraryA inside Wine."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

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


def load_microseconds(command: list[str], dll: Path, symbol: str) -> float:
    # Into a file, since Wine's services would hold a pipe open. From the DLL's folder, so Wine finds its dependencies.
    with tempfile.TemporaryFile() as output:
        subprocess.run([*command, str(dll), symbol], cwd=dll.parent, stdout=output, check=True, timeout=300)
        output.seek(0)
        return float(output.read()) / 1000


def median_times(commands: list[list[str]], dll: Path, symbol: str, runs: int) -> list[float]:
    """The commands take turns, so that a busy machine slows them alike. The first round only warms the caches."""
    rounds = [[load_microseconds(command, dll, symbol) for command in commands] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="first-load, with first-load.exe beside it")
    parser.add_argument("msvc_folder", type=Path)
    parser.add_argument("--runs", type=int, default=21)
    arguments = parser.parse_args()
    program = str(arguments.program.resolve())

    cases = [("MinGW", dll, symbol) for dll, symbol in MINGW_DLLS]
    if arguments.msvc_folder.is_dir():
        cases += [("MSVC", arguments.msvc_folder.resolve() / name, symbol) for name, symbol in MSVC_DLLS]
    else:
        print("The MSVC-built DLLs are left out: fetching them needs micromamba.", file=sys.stderr)

    print(f"First load of a DLL in a fresh process, in microseconds (median of {arguments.runs})\n")
    print("| DLL | Built by | dlgraft | Wine | Ratio |\n|---|---|--:|--:|--:|")
    ratios = []
    for compiler, dll, symbol in cases:
        ours, wine = median_times([[program], ["wine", program + ".exe"]], dll, symbol, arguments.runs)
        ratios.append(wine / ours)
        print(f"| {dll.name} | {compiler} | {ours:.0f} | {wine:.0f} | {ratios[-1]:.1f} |", flush=True)
    print(f"| Geometric mean | | | | {statistics.geometric_mean(ratios):.1f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
