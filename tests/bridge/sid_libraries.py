"""sid_libraries.py BUILD FOLDER: loads those libraries of a newer system that need its glibc, and asks several for answers."""

import os
import subprocess
import sys
from pathlib import Path


def run(*command: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, errors="replace", env=os.environ | environment, timeout=120)


def count_faults_in_loads(command: Path, folder: Path) -> int:
    """glibc's own parts come only from the host. The message must name the option just where that helps."""
    needing = loaded = faults = 0
    for library in sorted(path for path in folder.glob("*.so*") if path.is_file() and not path.is_symlink()):
        plain = run(command, "load", library, "--search", folder)
        if "needs version GLIBC_" not in plain.stderr or b"GLIBC_PRIVATE" in library.read_bytes():
            continue
        needing += 1
        bridged = run(command, "load", library, "--search", folder, "--bridge")
        checked = run(command, "check", library, "--search", folder, "--bridge")
        loaded += bridged.returncode == 0
        if bridged.returncode != 0:
            print(" ".join(bridged.stderr.split())[:300])
        if bridged.returncode != checked.returncode or (bridged.returncode == 0 and "--bridge" not in plain.stderr):
            faults += 1
            print(f"FAULT {library.name}: {plain.stderr}{checked.stdout}")
    print(f"== {loaded} of the {needing} libraries that need a newer glibc load through the bridge")
    return faults + (needing == 0 or loaded < 0.9 * needing)


def main() -> int:
    build, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    command = build / "bin/dlgraft"
    faults = count_faults_in_loads(command, folder)

    xml = str(next(folder.glob("libxml2.so.*")))
    static_answers = {
        "sqlite": "7.0\n",
        "openssl": "ba7816bf8f01cfea 1\n",
        "xml": "6.5 €\n",
        "cxx": "sum 1092, destroyed 9, from the plugin 2.5\n",
    }
    answers = [
        (
            run(
                build / "fixtures/installed/static", scenario, folder, build / "fixtures/hosts", BRIDGE="1", PLUGIN=xml
            ),
            answer,
        )
        for scenario, answer in static_answers.items()
    ]
    call: list[str | Path] = [command, "call", "--bridge", "--search", folder]
    answers.append((run(*call, "libglib-2.0.so.0", "g_compute_checksum_for_string", "0", "abc", "3", "--returns", "string"),
                    "900150983cd24fb0d6963f7d28e17f72\n"))  # fmt: skip
    script = f"import ctypes; print(ctypes.CDLL('{folder}/libgmp.so.10').__gmpn_popcount(bytes(range(16)), 2))"
    answers.append((run(command, "run", "--bridge", "--", "python3", "-c", script), "32\n"))
    for finished, answer in answers:
        if finished.stdout != answer:
            faults += 1
            print(f"FAULT {finished}")
    print(f"== {sum(finished.stdout == answer for finished, answer in answers)} of {len(answers)} answers are right")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
