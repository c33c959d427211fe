"""Checks that includes point one way, and that the system and the C library are each reached through their folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FORMATS = {"base", "arch", "elf", "pe", "zip"}
LINKER = FORMATS | {"os", "platform", "bridge", "link"}
LOADER = LINKER | {"runtime", "loader"}
# What each layer may include, besides itself and the public headers: other layers, or single headers of theirs. A
# folder in a layer may be a layer of its own.
ALLOWED: dict[str, set[str]] = {
    "base": {"traits.h"},
    "arch": {"base", "platform"},
    "elf": {"base", "arch"},
    "pe": {"base", "arch"},
    "zip": {"base"},
    "platform": {"base", "arch", "elf", "traits.h"},
    "platform/glibc": {"base", "arch", "elf", "os", "platform", "runtime"},
    "platform/musl": {"base", "arch", "elf", "os", "platform", "runtime"},
    # It stands in for parts of every layer that the library has.
    "platform/windows": LOADER | {"link/pe", "windows", "loader/pe", "api"},
    "os": {"base", "platform", "thread_primitives.h", "arch/native.h"},
    "bridge": {"base", "elf", "platform"},
    "bridge/common.h": {"base", "os", "bridge"},
    "bridge/newer_glibc": {"base", "platform", "bridge", "bridge/common.h"},
    "bridge/musl_on_glibc": {"base", "platform", "bridge", "bridge/common.h"},
    "bridge/glibc_on_musl": {"base", "os", "platform", "bridge", "bridge/common.h", "bridge/newer_glibc", "arch"}
    | {"loader/dl/dl.h"},
    "link": LINKER,
    "link/pe": LINKER,
    "objects": LINKER,
    "runtime": LINKER,
    "windows": {"base", "os", "pe", "link/pe"},
    "win32/os": {"base", "os"},
    "win32/arch": {"base", "arch", "platform", "windows"},
    "win32/debugger": {"base", "os", "arch", "elf", "pe", "windows", "win32/arch"},
    "win32": {"base", "os", "arch", "pe", "platform", "runtime", "windows", "win32/os", "win32/arch", "win32/debugger"},
    "loader": LOADER - {"elf", "pe"} | {"loader/dl/state.h", "traits.h"},
    "loader/elf": LOADER - {"pe"} | {"objects", "loader/dl", "loader/prepared/choice.h"},
    "loader/pe": LOADER - {"elf"} | {"link/pe", "windows", "loader/prepared/folder.h", "loader/prepared/image_file.h"},
    "loader/dl": LOADER - {"pe"} | {"loader/elf"},
    "loader/prepared": LOADER | {"loader/elf"},
    "inspect": LINKER | {"objects", "link/pe", "windows"},
    "api": LOADER | {"loader/dl", "loader/elf", "loader/prepared/folder.h"},
    "api/pe": {"base", "api", "loader", "loader/pe", "windows"},
    "api/adapter": {"base", "platform", "api", "loader", "windows", "win32/arch"},
    "cli/os": {"base", "os"},
    "cli/probe": set(),
    "cli/hosted": {"cli", "cli/probe", "api/preload/environment.h", "api/preload/note.h"},
    "cli": {"base", "os", "inspect", "api", "cli/os", "cli/hosted/start.h", "arch/native.h", "zip/format.h", "platform/spare_tls.h"},
}
# Headers that only the layers with this word in their names may include.
RESERVED: dict[str, str] = {
    r"(link|dlfcn|execinfo|features|sys/single_threaded)\.h|(gnu|sys/platform)/.*": "platform",
    r"sys/(?!types\.h).*|linux/.*|(unistd|fcntl|dirent|pthread|sched|spawn|poll)\.h": "os",
    r"(libelf|gelf)\.h|capstone/.*": "inspect",
    r"(windows|psapi)\.h": "platform",
    r"elf\.h": "nobody",
}
# Code that only the layers with this word in their names may have.
RESERVED_CODE: dict[str, tuple[str, str]] = {
    r"\b__(x86_64|aarch64)__\b": ("arch", "test the architecture"),
    r"\b__(GLIBC|GLIBC_MINOR|GLIBC_PREREQ)__\b|\b_WIN32\b": ("platform", "test the C library"),
    r'"(lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so[.\d]*|ld-linux[^" ]*|/(usr/)?lib[^" ]*|/etc/ld\.so[^" ]*|glibc-hwcaps)"': (
        "platform",
        "name a system's libraries or folders, which belong in a SystemProfile",
    ),
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def layer_of(name: str) -> str:
    """The layer of a file, which is named as in an include."""
    parts = name.split("/")
    return inner if (inner := "/".join(parts[:2])) in ALLOWED else parts[0]


def roles_of(path: Path, layer: str) -> set[str]:
    """The words of RESERVED and RESERVED_CODE that apply to a file."""
    roles = set(layer.split("/"))
    # A platform, the bridge's functions and the code for one CPU ask the system themselves. The probe and the hosted
    # code act as a plain host.
    if "platform" in roles or layer.startswith("bridge/") or "native" in path.parts:
        roles.add("os")
    return roles | {"os", "platform"} if roles & {"probe", "hosted"} else roles


def problems_in(path: Path) -> Iterator[str]:
    layer = layer_of(path.as_posix().removeprefix("src/"))
    roles = roles_of(path, layer)
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        where = f"{path}:{number}"
        for pattern, (owner, what) in RESERVED_CODE.items():
            if owner not in roles and re.search(pattern, line):
                yield f"{where}: only a layer called {owner} may {what}"
        include = INCLUDE.match(line)
        if not include:
            continue
        bracket, header = include.groups()
        if bracket == '"':
            if not {layer_of(header), header} & (ALLOWED[layer] | {layer}):
                yield f"{where}: {layer} may not include {header}"
        elif (keeper := next((RESERVED[key] for key in RESERVED if re.fullmatch(key, header)), None)) == "nobody":
            yield f"{where}: <{header}> differs between C libraries; include elf/format.h"
        elif keeper is not None and keeper not in roles:
            yield f"{where}: only a layer called {keeper} may include <{header}>"


def main() -> int:
    files = [path for top in ("src", "arch") for path in sorted(Path(top).rglob("*"))]
    problems = [problem for path in files if path.suffix in {".c", ".cpp", ".h", ".S"} for problem in problems_in(path)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
