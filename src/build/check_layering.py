"""Checks that includes point one way, and that the system is reached through the os folders alone."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The layers that each may include, besides itself and the public headers. A folder in a layer may be one of its own.
ALLOWED: dict[str, set[str]] = {
    "base": set(),
    "os": {"base"},
    "arch": {"base"},
    "elf": {"base", "arch"},
    "pe": {"base", "arch"},
    "link": {"base", "os", "arch", "elf", "pe"},
    "runtime": {"base", "os", "arch", "elf", "pe", "link"},
    "win32/os": {"base", "os"},
    "win32/arch": {"base", "arch"},
    "win32": {"base", "os", "arch", "pe", "runtime", "win32/os", "win32/arch"},
    "loader": {"base", "os", "arch", "elf", "pe", "link", "runtime", "win32", "win32/arch"},
    "inspect": {"base", "os", "arch", "elf", "pe", "link", "win32"},
    "api": {"base", "os", "arch", "runtime", "win32", "loader"},
    "static_host": {"base", "runtime"},
    "cli/os": {"base", "os"},
    "cli/probe": set(),
    "cli": {"base", "os", "inspect", "api", "cli/os"},
}
# Includes that point the wrong way, as file and header.
EXCEPTIONS = {("src/os/libc_lock.h", "win32/os/futex.h")}
# Headers that only the layers of one name may include.
RESERVED: dict[str, str] = {
    r"sys/(?!types\.h).*|linux/.*|(unistd|fcntl|dirent|pthread|sched|spawn|poll)\.h": "os",
    r"(libelf|gelf)\.h|capstone/.*": "inspect",
}
# arch/*/native asks the system about the CPU, static_host stands in for parts of libc, and the probe is a plain host.
STAND_ON_LIBC = {"native", "static_host", "probe"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
ARCHITECTURE_TEST = re.compile(r"\b__(x86_64|aarch64)__\b")


def layer_of(name: str) -> str:
    """The layer of a file, which is named as in an include."""
    parts = name.split("/")
    return inner if (inner := "/".join(parts[:2])) in ALLOWED else parts[0]


def problems_in(path: Path) -> Iterator[str]:
    layer = layer_of(path.as_posix().removeprefix("src/"))
    kind = Path(layer).name
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        where = f"{path}:{number}"
        if kind != "arch" and ARCHITECTURE_TEST.search(line):
            yield f"{where}: only the arch folders may test the architecture"
        include = INCLUDE.match(line)
        if not include:
            continue
        bracket, header = include.groups()
        if bracket == '"':
            if layer_of(header) not in ALLOWED[layer] | {layer} and (path.as_posix(), header) not in EXCEPTIONS:
                yield f"{where}: {layer} may not include {header}"
        elif not STAND_ON_LIBC.intersection(path.parts):
            for pattern, owner in RESERVED.items():
                if kind != owner and re.fullmatch(pattern, header):
                    yield f"{where}: only a layer called {owner} may include <{header}>"


def main() -> int:
    files = [path for top in ("src", "arch") for path in sorted(Path(top).rglob("*"))]
    problems = [problem for path in files if path.suffix in {".c", ".cpp", ".h", ".S"} for problem in problems_in(path)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
