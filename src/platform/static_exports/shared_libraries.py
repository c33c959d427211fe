"""Reads the dynamic sections and symbols of shared libraries, with readelf."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

SYMBOL_LINE = re.compile(
    r"\s*\d+: (?P<value>[0-9a-f]+)\s+(?P<size>\w+) (?P<type>\w+)\s+(?:GLOBAL|WEAK|UNIQUE)\s+\w+(?:\s+\[.*\])?"
    r"\s+(?P<section>\w+) (?P<name>[^@\s]+)(?:(?P<at>@@?)(?P<version>\S+))?"
)


class Failure(Exception):
    pass


def output_of(*command: str) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise Failure(f"{shlex.join(command)} failed: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Symbol:
    name: str
    version: str
    is_default: bool
    value: int
    size: int
    is_function: bool


@dataclass
class SharedLibrary:
    needed: list[str] = field(default_factory=list)
    run_path: list[str] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    exports: list[Symbol] = field(default_factory=list)
    imports: set[str] = field(default_factory=set)


def read_shared_library(path: Path) -> SharedLibrary:
    library = SharedLibrary()
    listing = output_of("readelf", "--wide", "--dynamic", "--version-info", "--use-dynamic", "--syms", "--", str(path))
    for line in listing.splitlines():
        if symbol := SYMBOL_LINE.match(line):
            if symbol["section"] == "UND":
                library.imports.add(symbol["name"])
            elif symbol["type"] != "TLS":
                library.exports.append(
                    Symbol(
                        name=symbol["name"],
                        version=symbol["version"] or "",
                        is_default=symbol["at"] != "@",
                        value=int(symbol["value"], 16),
                        size=int(symbol["size"], 0),
                        is_function=symbol["type"] != "OBJECT",
                    )
                )
        elif needed := re.search(r"\(NEEDED\).*\[(.*)\]", line):
            library.needed.append(needed[1])
        elif run_path := re.search(r"\(R(?:UN)?PATH\).*\[(.*)\]", line):
            library.run_path += re.sub(r"\$\{?ORIGIN\}?", lambda _: str(path.parent), run_path[1]).split(":")
        elif version := re.search(r"Flags: (?!BASE).*Index: .*Name: (\S+)", line):
            library.versions.append(version[1])
    return library


def imports_of(
    plugins: list[Path],
    folders: list[Path],
    is_provided: Callable[[str], bool],
    find_in_system: Callable[[str], Path | None],
) -> set[str]:
    """Of the plugins, and of every library that they need in turn."""
    seen = {path.name for path in plugins}
    imports: set[str] = set()
    pending = list(plugins)
    while pending:
        path = pending.pop()
        library = read_shared_library(path)
        imports |= library.imports
        for name in sorted(set(library.needed) - seen):
            seen.add(name)
            if is_provided(name):
                continue
            places = (Path(folder) / name for folder in [*map(str, folders), *library.run_path, str(path.parent)])
            found = next((place for place in places if place.exists()), None) or find_in_system(name)
            if found is None:
                raise Failure(f"{path} needs {name!r}, which was not found; name its folder with --search")
            pending.append(found)
    return imports
