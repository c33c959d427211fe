"""Loads each library of a folder with glibc and with dlgraft, each in a fresh process, and compares the results."""

import argparse
import collections
import concurrent.futures
import dataclasses
import fnmatch
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

# glibc maps these anew, where dlgraft uses what the host has: the empty shells around libc, and the system loader.
NEVER_MAPPED = ("libpthread.so", "libdl.so", "libutil.so", "libanl.so", "ld-linux")
TIMEOUT_SECONDS = 300


@dataclasses.dataclass
class Verdict:
    counts: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    faults: list[str] = dataclasses.field(default_factory=list)


def run(command: list[str]) -> tuple[bool, list[list[str]]]:
    """Whether it succeeded, and the fields of each line of its results."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results")
        line = f"exec {shlex.join(command)} 3>{shlex.quote(str(results))} </dev/null >/dev/null 2>&1"
        try:
            status = subprocess.run(["sh", "-c", line], cwd=folder, timeout=TIMEOUT_SECONDS, check=False).returncode
        except subprocess.TimeoutExpired:
            return False, [["error", "no end"]]
        lines = [text.split("\t") for text in results.read_text(errors="replace").splitlines()]
        return status == 0, lines if status in (0, 1) else [*lines, ["error", f"status {status}"]]


def facts(lines: list[list[str]], kind: str) -> dict[str, list[str]]:
    return {line[1]: line[2:] for line in lines if line[0] == kind and not Path(line[1]).name.startswith(NEVER_MAPPED)}


def differences(program: list[str], library: str) -> tuple[list[str], int]:
    """The relocations whose targets differ, and the count of those left out because glibc differs from itself."""
    first, second, ours = (
        facts(run([*program, loader, library, "verbose"])[1], "target") for loader in ("glibc", "glibc", "dlgraft")
    )
    unsteady = {place for place in first if first[place] != second.get(place)}
    places = sorted((first.keys() | ours.keys()) - unsteady)
    return [f"{at}: glibc {first.get(at)}, dlgraft {ours.get(at)}" for at in places if first.get(at) != ours.get(at)], len(
        unsteady
    )


def judge(program: list[str], library: str) -> Verdict:
    verdict = Verdict()
    verdict.counts["libraries"] = 1
    glibc_loads, theirs = run([*program, "glibc", library])
    dlgraft_loads, ours = run([*program, "dlgraft", library])
    verdict.counts["loaded by glibc"] = glibc_loads
    verdict.counts["loaded by dlgraft"] = dlgraft_loads
    verdict.counts["loaded by glibc alone"] = glibc_loads and not dlgraft_loads
    if glibc_loads and not dlgraft_loads:
        verdict.faults.append("glibc loads it, dlgraft does not: " + " ".join(ours[-1] if ours else []))
    if not (glibc_loads and dlgraft_loads):
        return verdict
    modules = facts(theirs, "module")
    verdict.counts["relocations compared"] = sum(int(count) for count, _ in modules.values())
    different, unsteady = differences(program, library) if modules != facts(ours, "module") else ([], 0)
    verdict.counts["relocations that differ"] = len(different)
    verdict.counts["relocations that initialisers change at random"] = unsteady
    verdict.faults += different[:5]
    with tempfile.TemporaryDirectory() as cache:
        lines = run([*program, "prepared", library, cache])[1]
    outcome = lines[-1][-1] if lines else "failed"
    verdict.counts["prepared, with the same memory"] = outcome == "same"
    verdict.counts["not prepared"] = outcome == "unprepared"
    if outcome not in ("same", "unprepared"):
        verdict.faults.append(f"prepared load: {outcome}")
    return verdict


def is_elf_library(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or ".so" not in path.name:
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def libraries_in(folder: Path, patterns: list[str]) -> list[str]:
    paths = [path for path in sorted(folder.resolve().iterdir()) if is_elf_library(path)]
    return [str(path) for path in paths if any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--emulator", default="")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN")
    arguments = parser.parse_args()
    program = [*arguments.emulator.split(), str(arguments.program.resolve())]
    libraries = libraries_in(arguments.folder, arguments.only)
    totals: collections.Counter[str] = collections.Counter()
    faults = 0
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for library, verdict in zip(libraries, pool.map(lambda library: judge(program, library), libraries)):
            totals.update(verdict.counts)
            faults += len(verdict.faults)
            for fault in verdict.faults:
                print(f"{library}: {fault}", flush=True)
    print(f"== sweep of {arguments.folder}", *(f"{count:>12,}  {name}" for name, count in totals.items()), sep="\n")
    return 0 if faults == 0 and totals["relocations compared"] > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
