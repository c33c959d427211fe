"""Runs the PE and SEH suites in a Windows program, through dlgraft and through LoadLibrary.

Each test must pass, unless the list of differences names it for that loader. Then it must fail.
"""

import argparse
import fnmatch
import os
import subprocess
import sys
import tempfile
from pathlib import Path

LOADERS = ("dlgraft", "LoadLibrary")


def run(program: Path, dll_folder: Path, argument: str, seconds: int = 600) -> tuple[bool, str]:
    environment = os.environ | {"WINEPATH": f"Z:{dll_folder.resolve()}"}
    # Into a file, since Wine's services would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        command = ["timeout", "--signal=KILL", str(seconds), "wine", str(program), "--gtest_brief=1", argument]
        ended = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        output.seek(0)
        text = output.read().decode(errors="replace")
    return ended.returncode == 0, text


def tests_in(listing: str) -> list[str]:
    tests, suite = [], ""
    for line in listing.splitlines():
        if line.endswith(".") and " " not in line:
            suite = line
        elif line.startswith("  ") and suite:
            tests.append(suite + line.strip())
    return tests


def read_differences(path: Path, tests: list[str]) -> dict[str, set[str]]:
    """A line that is not indented names loaders, and gives a reason. The patterns below it are the tests."""
    failing: dict[str, set[str]] = {loader: set() for loader in LOADERS}
    loaders: tuple[str, ...] = ()
    for line in path.read_text().splitlines():
        if line.startswith(" "):
            matched = fnmatch.filter(tests, line.strip())
            if not matched:
                sys.exit(f"{path}: no test is called {line.strip()}")
            for loader in loaders:
                failing[loader].update(matched)
        elif line and not line.startswith("#"):
            word = line.partition(":")[0]
            loaders = LOADERS if word == "both" else (word,)
    return failing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "dlgraft_folder", "reference_folder", "differences"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    tests = tests_in(run(arguments.program, arguments.dlgraft_folder, "--gtest_list_tests")[1])
    failing = read_differences(arguments.differences, tests)
    faults = []
    for loader, folder in zip(LOADERS, (arguments.dlgraft_folder, arguments.reference_folder)):
        named = sorted(failing[loader])
        passes, output = run(arguments.program, folder, f"--gtest_filter=-{':'.join(named)}")
        if not passes or f"[  PASSED  ] {len(tests) - len(named)} tests" not in output:
            faults.append(f"Through {loader}:\n{output}")
        # Each alone, as it may end the process, or never end.
        for test in named:
            if run(arguments.program, folder, f"--gtest_filter={test}", seconds=5)[0]:
                faults.append(f"{test} passes through {loader}, so it is no difference")
        print(f"== PE and SEH suites through {loader}: {len(tests)} tests, of which {len(named)} differ as named")
    print(*faults, "== PE and SEH suites FAILED" if faults else "", sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
