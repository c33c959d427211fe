"""coverage.py FUNCTION-LIST EXCEPTIONS-FOLDER RUN-DLL DLL[:SCENARIO]...

Fails unless the DLLs call every function of the Windows runtime. They must do so in the checks that Wine runs too,
unless a file in the folder gives the reason why not. So each function needs a call that is certain: one in a loop that
waits for another thread, or for the clock, may never be made.
"""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

Function = tuple[str, str]  # its DLL and its name


def provided(page: str) -> set[Function]:
    lists = re.findall(r"^## (\S+)\n(?:(?!^## ).)*?^Functions \(\d+\):\n\n```\n(.*?)```", page, re.M | re.S)
    return {(dll, name) for dll, names in lists for name in names.split()}


def excused(folder: Path) -> set[Function]:
    """A line is `DLL NAME...: REASON`."""
    lines = [line for path in folder.glob("*.txt") for line in path.read_text().splitlines()]
    rows = [line[: line.index(": ")].split() for line in lines if line and not line.startswith("#")]
    return {(dll, name) for dll, *names in rows for name in names}


def called(runner: str, tests: list[str], settings: dict[str, str]) -> set[Function]:
    found: set[Function] = set()
    for test in tests:
        path, _, scenario = test.partition(":")
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | settings | {"DLGRAFT_DEBUG": "calls", "SCENARIO": scenario, "TMP": folder}
            text = Path(__file__).with_name("input.txt").read_bytes() if scenario else b""
            run = subprocess.run([runner, path], cwd=folder, env=environment, input=text, capture_output=True,
                                 timeout=300, start_new_session=True)
        calls = re.findall(r"calls: .* calls (\S+) of (\S+)$", run.stderr.decode(errors="replace"), re.M)
        found |= {(dll, name) for name, dll in calls}
    return found


def complain(fault: str, functions: set[Function]) -> None:
    for dll in sorted({dll for dll, _ in functions}):
        names = sorted(name for other, name in functions if other == dll)
        print(f"{dll}: {len(names)} {fault}:\n{textwrap.fill(' '.join(names), 120)}")


def main(page: str, exceptions: str, runner: str, *tests: str) -> int:
    functions = provided(Path(page).read_text())
    listed = excused(Path(exceptions))
    compared = called(runner, list(tests), {"AS_UNDER_WINE": "1"})
    tested = compared | called(runner, list(tests), {"BEYOND_WINE": "1"})
    faults = {
        "that no test calls": functions - tested,
        f"that are not compared with Wine, and have no reason in {exceptions}": tested - compared - listed,
        f"in {exceptions} that are compared after all, or not provided": listed - (functions - compared),
    }
    for fault, culprits in faults.items():
        complain(fault, culprits)
    print(f"== Windows functions: {len(functions)} provided, {len(tested)} called, {len(compared)} compared with Wine")
    return 1 if any(faults.values()) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
