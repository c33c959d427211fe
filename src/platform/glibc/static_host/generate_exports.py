#!/usr/bin/env python3
"""Writes, as C, the table through which a static program offers its own C library to what dlgraft loads.

The toolchain's shared libraries say which names and versions exist, and its archives which of them can be linked.
Each library becomes a small ELF image with real hash, symbol and version tables, whose symbols are absolute.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

LIBC = "libc.so.6"
# In the order of the global scope. The system loader follows them, under the name that libc needs it by.
SHARED_LIBRARIES = [LIBC, "libm.so.6", "libgcc_s.so.1", "libresolv.so.2", "librt.so.1", "libmvec.so.1"]
ARCHIVES = ["libresolv.a", "libm.a", "libgcc.a", "libgcc_eh.a", "libc.a"]

# What stands for a name, or for one version of it. substitutes.cpp has those that start with dlgraft_static_.
SUBSTITUTES = {
    **{name: f"dlgraft_{name}" for name in "dlopen dlmopen dlsym dlvsym dlclose dlerror dladdr dladdr1 dlinfo".split()},
    "dl_iterate_phdr": "dlgraft_dl_iterate_phdr",
    **{name: f"dlgraft_static_{name.strip('_')}" for name in "__xmknod __xmknodat".split()},
    **{name: f"dlgraft_static_{name}" for name in "tmpnam tmpnam_r tempnam getwd".split()},
    **{name: "dlgraft_static_unimplemented" for name in "chflags fchflags gtty stty revoke setlogin".split()},
    "pthread_yield": "sched_yield",
    "pow10": "exp10",
    "pow10f": "exp10f",
    "pow10l": "exp10l",
}
OLD_VERSION_SUBSTITUTES = {"memcpy": "memmove", "glob": "dlgraft_static_old_glob", "glob64": "dlgraft_static_old_glob"}
# Today's function takes the arguments of the older one, and differs only in cases that were errors or undefined.
# Any other old version with code of its own has another ABI, and is left out.
STILL_COMPATIBLE = re.compile(
    r"(exp|exp2|exp10|log|log2|pow|hypot|lgamma|fmod|remainder)[fl]?"
    r"|fmemopen|lio_listio(64)?|nftw(64)?|posix_spawnp?|pthread_kill|quick_exit|realpath|regexec"
)

# Without the name service, each of its functions is one that finds nothing. The first match counts.
NAME_SERVICE_FALLBACKS = [
    (r"getaddrinfo", "getaddrinfo"),
    (r"getgrouplist", "getgrouplist"),
    (r"initgroups|getpw", "unimplemented"),
    (r"get(host|net)ent_r", "no_more_hosts"),
    (r"get(host|net)byname_r", "no_host_by_1"),
    (r"gethostbyname2_r|getnetbyaddr_r", "no_host_by_2"),
    (r"gethostbyaddr_r", "no_host_by_3"),
    (r"get(host|net)by\w+", "no_host"),
    (r"get\w+ent_r", "no_more_entries"),
    (r"getservby\w+_r", "no_entry_by_2"),
    (r"get\w+_r", "no_entry_by_1"),
    (r"(get|set|end)\w+", "no_entry"),
]
NAME_SERVICE = re.compile(
    r"getaddrinfo|getgrouplist|initgroups|getpw"
    r"|(get|set|end)(pw|gr|sp|sg|host|net|proto|serv|rpc|alias)(ent|nam|uid|gid|by[a-z]+2?)(_r)?"
)

SYMBOL_LINE = re.compile(
    r"\s*\d+: (?P<value>[0-9a-f]+)\s+(?P<size>\w+) (?P<type>\w+)\s+(?:GLOBAL|WEAK|UNIQUE)\s+\w+(?:\s+\[.*\])?"
    r"\s+(?P<section>\w+) (?P<name>[^@\s]+)(?:(?P<at>@@?)(?P<version>\S+))?"
)
HIDDEN_VERSION = 0x8000
FILTER_SHIFT = 15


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


def find_in_toolchain(compiler: str, name: str) -> Path | None:
    path = Path(output_of(*shlex.split(compiler), f"-print-file-name={name}").strip())
    return path if path.is_absolute() and path.exists() else None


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
            elif symbol["version"] not in (None, "GLIBC_PRIVATE") and symbol["type"] != "TLS":
                library.exports.append(
                    Symbol(
                        name=symbol["name"],
                        version=symbol["version"],
                        is_default=symbol["at"] == "@@",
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


class Archives:
    """What the static libraries define, and which of it a program can link without a warning."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.places: dict[str, tuple[str, str, str]] = {}  # member, section and value
        self.names_at: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self.warned: set[str] = set()
        users: dict[str, set[str]] = defaultdict(set)
        member = ""
        for line in output_of("readelf", "--wide", "--sections", "--syms", *map(str, paths)).splitlines():
            if line.startswith("File: "):
                member = line
            elif warning := re.search(r"\] \.gnu\.warning\.(\w+)", line):
                self.warned.add(warning[1])
            elif symbol := SYMBOL_LINE.match(line):
                if symbol["section"] != "UND":
                    place = (member, symbol["section"], symbol["value"])
                    self.places.setdefault(symbol["name"], place)
                    self.names_at[place].append(symbol["name"])
                elif " WEAK " not in line:
                    users[symbol["name"]].add(member)
        # A member brings a warning if it uses such a name, or a member that does.
        self.noisy_members: set[str] = set()
        names_in: dict[str, list[str]] = defaultdict(list)
        for name, place in self.places.items():
            names_in[place[0]].append(name)
        pending = list(self.warned)
        while pending:
            for user in users[pending.pop()] - self.noisy_members:
                self.noisy_members.add(user)
                pending += names_in[user]

    def quiet_name_for(self, name: str) -> str | None:
        place = self.places[name]
        aliases = [] if place[0] in self.noisy_members else [name, *self.names_at[place]]
        return next((alias for alias in aliases if alias not in self.warned), None)


def find_archives(compiler: str) -> Iterator[Path]:
    for name in ARCHIVES:
        path = find_in_toolchain(compiler, name)
        if path is None:
            raise Failure(f"{compiler} has no {name}; install the static C library")
        with path.open("rb") as file:
            head = file.read(4096)
        if head.startswith(b"!<arch>"):
            yield path
        else:  # a linker script
            yield from (path.parent / Path(member).name for member in re.findall(r"\S+\.a\b", head.decode()))


class Resolver:
    """Picks the symbol of the static program that serves each export of a shared library."""

    def __init__(self, library: SharedLibrary, archives: Archives, has_name_service: bool) -> None:
        self.archives = archives
        self.has_name_service = has_name_service
        self.defaults = {symbol.name: symbol for symbol in library.exports if symbol.is_default}
        self.defaults_at: dict[int, list[str]] = defaultdict(list)
        for symbol in self.defaults.values():
            self.defaults_at[symbol.value].append(symbol.name)

    def candidates(self, symbol: Symbol) -> list[str]:
        name = symbol.name
        default = self.defaults.get(name)
        if default is not None and (default.value, default.size) != (symbol.value, symbol.size):
            if name in OLD_VERSION_SUBSTITUTES:
                return [OLD_VERSION_SUBSTITUTES[name]]
            return [name] if STILL_COMPATIBLE.fullmatch(name) else []
        if name in SUBSTITUTES:
            return [SUBSTITUTES[name]]
        if finite := re.fullmatch(r"__(\w+)_finite", name):
            return [finite[1], f"__ieee754_{finite[1]}"]
        return [name, *self.defaults_at[symbol.value]]

    def target_of(self, symbol: Symbol) -> str | None:
        for name in self.candidates(symbol):
            if name.startswith("dlgraft_"):
                return name
            if name not in self.archives.places:
                continue
            if not NAME_SERVICE.fullmatch(name):
                quiet_name = self.archives.quiet_name_for(name)
                is_noisy_user = self.archives.places[name][0] in self.archives.noisy_members
                return name if is_noisy_user and self.has_name_service else quiet_name
            if self.has_name_service:
                return name
            return next(f"dlgraft_static_{to}" for pattern, to in NAME_SERVICE_FALLBACKS if re.fullmatch(pattern, name))
        return None


def imports_of(plugins: list[Path], folders: list[Path], compiler: str, provided: Iterable[str]) -> set[str]:
    """Of the plugins, and of every library that they need in turn."""
    seen = {*provided, "libpthread.so.0", "libdl.so.2", "libutil.so.1", "libanl.so.1", *(path.name for path in plugins)}
    imports: set[str] = set()
    pending = list(plugins)
    while pending:
        path = pending.pop()
        library = read_shared_library(path)
        imports |= library.imports
        for name in sorted(set(library.needed) - seen):
            seen.add(name)
            places = (Path(folder) / name for folder in [*map(str, folders), *library.run_path, str(path.parent)])
            found = next((place for place in places if place.exists()), None) or find_in_toolchain(compiler, name)
            if found is None:
                raise Failure(f"{path} needs {name!r}, which was not found; name its folder with --search")
            pending.append(found)
    return imports


def gnu_hash(name: str) -> int:
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def hash_tables(hashes: list[int], bucket_count: int) -> tuple[list[int], list[int]]:
    """The filter, and the buckets followed by the chains, for symbols that are in the order of their buckets."""
    bloom = [0] * (1 << (len(hashes) // 8).bit_length())
    buckets = [0] * bucket_count
    chains = []
    for index, value in enumerate(hashes, start=1):
        bloom[value // 64 % len(bloom)] |= 1 << value % 64 | 1 << (value >> FILTER_SHIFT) % 64
        buckets[value % bucket_count] = buckets[value % bucket_count] or index
        is_last = index == len(hashes) or hashes[index] % bucket_count != value % bucket_count
        chains.append(value & ~1 | is_last)
    return bloom, buckets + chains


def image_source(tag: str, soname: str, versions: list[str], targets: dict[Symbol, str]) -> str:
    bucket_count = len(targets) // 2 + 1
    symbols = sorted(targets, key=lambda symbol: gnu_hash(symbol.name) % bucket_count)
    bloom, hash_words = hash_tables([gnu_hash(symbol.name) for symbol in symbols], bucket_count)
    offsets: dict[str, int] = {}
    strings_size = 0
    for text in dict.fromkeys(["", soname, LIBC, *versions, *(symbol.name for symbol in symbols)]):
        offsets[text] = strings_size
        strings_size += len(text) + 1

    def symbol_entry(symbol: Symbol) -> str:
        kind = "STT_FUNC" if symbol.is_function else "STT_OBJECT"
        size = 0 if symbol.is_function else symbol.size
        address = f"(Elf64_Addr)at_{targets[symbol]}"
        return f"{{{offsets[symbol.name]}, ELF64_ST_INFO(STB_GLOBAL, {kind}), 0, SHN_ABS, {address}, {size}}}"

    def version_entry(index: int, name: str) -> str:
        flags = "VER_FLG_BASE" if index == 1 else "0"
        next_at = "sizeof(struct version)" if index <= len(versions) else "0"
        definition = f"{{VER_DEF_CURRENT, {flags}, {index}, 1, 0, sizeof(Elf64_Verdef), {next_at}}}"
        return f"{{{definition}, {{{offsets[name]}, 0}}}}"

    def at(member: str) -> str:
        return f"offsetof(struct {tag}, {member})"

    tags = {"SONAME": str(offsets[soname]), "STRTAB": at("strings"), "STRSZ": str(strings_size)}
    tags |= {"SYMTAB": at("symbols"), "GNU_HASH": at("hash_header")}
    tags |= {"VERSYM": at("version_indexes"), "VERDEF": at("versions")}
    tags |= {"NULL": "0"} if soname == LIBC else {"NEEDED": str(offsets[LIBC]), "NULL": "0"}
    size, dynamic_size = f"sizeof(struct {tag})", f"{len(tags)} * sizeof(Elf64_Dyn)"
    load = f"{{PT_LOAD, PF_R, 0, 0, 0, {size}, {size}, 8}}"
    dynamic = f"{{PT_DYNAMIC, PF_R, {at('dynamic')}, {at('dynamic')}, 0, {dynamic_size}, {dynamic_size}, 8}}"
    indexes = [versions.index(symbol.version) + 2 | (0 if symbol.is_default else HIDDEN_VERSION) for symbol in symbols]
    members: dict[str, list[str]] = {
        "Elf64_Phdr headers": [load, dynamic],
        "Elf64_Dyn dynamic": [f"{{DT_{name}, {{{value}}}}}" for name, value in tags.items()],
        "Elf64_Sym symbols": ["{0, 0, 0, 0, 0, 0}", *map(symbol_entry, symbols)],
        "Elf64_Word hash_header": [str(word) for word in (bucket_count, 1, len(bloom), FILTER_SHIFT)],
        "Elf64_Xword filter": [hex(word) for word in bloom],
        "Elf64_Word buckets_and_chains": [hex(word) for word in hash_words],
        "struct version versions": [version_entry(*entry) for entry in enumerate([soname, *versions], start=1)],
        "Elf64_Half version_indexes": [hex(index) for index in [0, *indexes]],
    }
    declarations = "".join(f"  {member}[{len(values)}];\n" for member, values in members.items())
    declarations += f"  char strings[{strings_size + 1}];\n"
    contents = "".join("  {" + ",\n   ".join(values) + "},\n" for values in members.values())
    contents += "".join(f'  "{text}\\0"\n' for text in offsets)
    return f"static const struct {tag} {{\n{declarations}}} {tag} = {{\n{contents}}};\n"


def generate(arguments: argparse.Namespace) -> str:
    paths = {name: find_in_toolchain(arguments.cc, name) for name in SHARED_LIBRARIES}
    libraries = {name: read_shared_library(path) for name, path in paths.items() if path is not None}
    if LIBC not in libraries:
        raise Failure(f"{arguments.cc} has no {LIBC}")
    for name in libraries[LIBC].needed:
        if path := find_in_toolchain(arguments.cc, name):
            libraries[name] = read_shared_library(path)
    is_cut_down = bool(arguments.plugins or arguments.symbol)
    wanted = imports_of(arguments.plugins, arguments.search, arguments.cc, libraries) | set(arguments.symbol)
    archives = Archives(find_archives(arguments.cc))

    images, entries = [], []
    all_targets: set[str] = set()
    unmet = set(arguments.symbol)
    for index, (soname, library) in enumerate(libraries.items()):
        resolver = Resolver(library, archives, arguments.name_service)
        exports = (symbol for symbol in library.exports if not is_cut_down or symbol.name in wanted)
        targets = {symbol: target for symbol in exports if (target := resolver.target_of(symbol))}
        all_targets |= set(targets.values())
        unmet -= {symbol.name for symbol in targets}
        versions = [version for version in library.versions if version != "GLIBC_PRIVATE"]
        images.append(image_source(f"image_{index}", soname, versions, targets))
        entries.append(f'  {{"{soname}", image_{index}.headers}},\n')
    if unmet:
        raise Failure(f"the static C library cannot offer {', '.join(sorted(unmet))}")

    marker = "const char dlgraft_static_name_service = 1;\n" if arguments.name_service else ""
    return "\n".join(
        [
            "/* Generated by dlgraft-static-exports. Compile it as C, and link it with dlgraft-static. */",
            "#include <elf.h>\n#include <stddef.h>\n",
            '#pragma GCC diagnostic ignored "-Woverlength-strings"\n',
            *(f'extern char at_{name}[] __asm__("{name}");' for name in sorted(all_targets)),
            "\nstruct version {\n  Elf64_Verdef definition;\n  Elf64_Verdaux name;\n};\n",
            *images,
            f"{marker}{'__attribute__((weak)) ' if arguments.weak else ''}"
            "const struct {\n  const char* soname;\n  const Elf64_Phdr* headers;\n} "
            f"dlgraft_static_libraries[] = {{\n{''.join(entries)}  {{0, 0}},\n}};\n",
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="dlgraft-static-exports", description=__doc__.splitlines()[0])
    option = parser.add_argument
    option("plugins", nargs="*", type=Path, metavar="PLUGIN", help="offer only what these and their dependencies need")
    option("--symbol", action="append", default=[], metavar="NAME", help="offer this too, for dlsym")
    option("--search", action="append", default=[], type=Path, metavar="DIR", help="seek dependencies here")
    option("--name-service", action="store_true", help="offer the real getpwnam, getaddrinfo and their like")
    option("--cc", default=os.environ.get("CC", "cc"), help="the program's compiler (default: $CC, or cc)")
    option("--weak", action="store_true", help="let another table in the same program take this one's place")
    option("-o", "--output", type=Path, metavar="FILE", help="write there, not to standard output")
    arguments = parser.parse_args()
    try:
        source = generate(arguments)
        if arguments.output:
            arguments.output.write_text(source)
        else:
            sys.stdout.write(source)
    except (Failure, OSError) as failure:
        print(f"{parser.prog}: {failure}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
