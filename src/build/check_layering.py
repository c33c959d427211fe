"""Checks that includes point one way, and that the system is reached through src/os alone."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The layers that each may include, besides itself and the public headers.
ALLOWED: dict[str, set[str]] = {
    "base": set(),
    "os": {"base"},
    "arch": {"base"},
    "elf": {"base", "arch"},
    "pe": {"base", "arch"},
    "link": {"base", "os", "arch", "elf", "pe"},
    "runtime": {"base", "os", "arch", "elf", "pe", "link"},
    "win32": {"base", "os", "arch", "pe", "runtime"},
    "loader": {"base", "os", "arch", "elf", "pe", "link", "runtime", "win32"},
    "inspect": {"base", "os", "arch", "elf", "pe", "link", "win32"},
    "api": {"base", "os", "arch", "runtime", "win32", "loader"},
    "static_host": {"base", "runtime"},
    "cli": {"base", "os", "inspect", "api"},
}
# Headers that only one layer may include.
RESERVED: dict[str, str] = {
    r"sys/(?!types\.h).*|linux/.*|(unistd|fcntl|dirent|pthread|sched|spawn|poll)\.h": "os",
    r"(libelf|gelf)\.h|capstone/.*": "inspect",
}
# arch/*/native asks the system about the CPU, and static_host stands in for parts of libc.
STAND_ON_LIBC = {"native", "static_host"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
ARCHITECTURE_TEST = re.compile(r"\b__(x86_64|aarch64)__\b")


def problems_in(path: Path) -> Iterator[str]:
    layer = "arch" if path.parts[0] == "arch" else path.parts[1]
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        where = f"{path}:{number}"
        if layer != "arch" and ARCHITECTURE_TEST.search(line):
            yield f"{where}: only arch/ may test the architecture"
        include = INCLUDE.match(line)
        if not include:
            continue
        bracket, header = include.groups()
        if bracket == '"':
            if header.split("/")[0] not in ALLOWED[layer] | {layer}:
                yield f"{where}: {layer} may not include {header}"
        elif not STAND_ON_LIBC.intersection(path.parts):
            for pattern, owner in RESERVED.items():
                if layer != owner and re.fullmatch(pattern, header):
                    yield f"{where}: only src/{owner} may include <{header}>"


def main() -> int:
    files = [path for top in ("src", "arch") for path in sorted(Path(top).rglob("*"))]
    problems = [problem for path in files if path.suffix in {".c", ".cpp", ".h", ".S"} for problem in problems_in(path)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
