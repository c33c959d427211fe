"""Loads each library of a folder with glibc, and with dlgraft in a static musl program. Tells why some do not load."""

import argparse
import collections
import concurrent.futures
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from sweep import TIMEOUT_SECONDS, libraries_in

LEAST_SHARE = 0.95
STOOD_FOR = "it loads, as a part of glibc: the host's C library stands for it"


def load(command: list[str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )


def cause_of(failed: subprocess.CompletedProcess[str]) -> str:
    if names := re.findall(r"undefined symbol: (\S+) .*\n\s*(.*)", failed.stderr):
        return (
            f"{names[0][1]} ({', '.join(sorted({name for name, _ in names})[:3])}{', ...' if len(names) > 3 else ''})"
        )
    return f"status {failed.returncode}: {failed.stderr.partition(chr(10))[0]}"


def judge(reference: list[str], host: list[str], library: str) -> str | None:
    """Empty if both load it, and nothing if glibc does not."""
    if load([*reference, library]).returncode != 0:
        return None
    ours = load([*host, "--origin", library])
    if ours.returncode != 0:
        return cause_of(ours)
    return STOOD_FOR if ours.stdout.endswith("host\n") else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("reference", "host", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--emulator", default="")
    arguments = parser.parse_args()
    reference, host = (
        [*arguments.emulator.split(), str(path.resolve())] for path in (arguments.reference, arguments.host)
    )
    libraries = libraries_in(arguments.folder, ["*"])
    by_cause = collections.defaultdict(list)
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for library, cause in zip(libraries, pool.map(lambda library: judge(reference, host, library), libraries)):
            if cause is not None:
                by_cause[cause].append(Path(library).name)
    total = sum(map(len, by_cause.values()))
    loaded = len(by_cause.pop("", [])) + len(by_cause.get(STOOD_FOR, []))
    for cause, names in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        print(f"{len(names):>4}  {cause}\n      {' '.join(names)}")
    print(f"== sweep of {arguments.folder} from a static musl program: {loaded} of the {total} that glibc loads")
    return 0 if total > 0 and loaded >= LEAST_SHARE * total else 1


if __name__ == "__main__":
    sys.exit(main())
