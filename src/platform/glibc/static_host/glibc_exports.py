"""dlgraft-static-exports for glibc.

The toolchain's shared libraries say which names and versions exist, and its archives which of them can be linked.
"""

import argparse
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from bridge_rows import bridged_to
from exports_command import run
from shared_libraries import SYMBOL_LINE, Failure, SharedLibrary, Symbol, imports_of, output_of, read_shared_library
from stand_ins import StandIn, table_source

LIBC = "libc.so.6"
# In the order of the global scope. The system loader follows them, under the name that libc needs it by.
SHARED_LIBRARIES = [LIBC, "libm.so.6", "libgcc_s.so.1", "libresolv.so.2", "librt.so.1", "libmvec.so.1"]
EMPTY_LIBRARIES = ["libpthread.so.0", "libdl.so.2", "libutil.so.1", "libanl.so.1"]
NAME_OF_MUSL = re.compile(r"libc\.so|libc\.musl-.*|ld-musl-.*")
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
OLD_VERSION_SUBSTITUTES = {
    "memcpy": "memmove",
    "glob64": "dlgraft_static_old_glob",
    **{
        name: f"dlgraft_static_old_{name}"
        for name in "glob cfgetispeed cfgetospeed cfsetispeed cfsetospeed cfsetspeed".split()
    },
}
# Today's function takes the arguments of the older one, and differs only in cases that were errors or undefined. The
# first are all the functions of libm that had a wrapper for SVID's matherr, which glibc is removing one by one.
STILL_COMPATIBLE = re.compile(
    r"(acosh?|asin|atan2|atanh|cosh|exp|exp2|exp10|fmod|hypot|[jy][01n]|[lt]gamma|log|log2|log10|pow|remainder|scalb|sinh"
    r"|sqrt)[fl]?(_r)?|fmemopen|lio_listio(64)?|nftw(64)?|posix_spawnp?|pthread_kill|quick_exit|realpath|regexec"
)
# These old versions are left out for having another ABI. So is any that is in neither list, with a warning.
OTHER_ABI = re.compile(
    r"pthread_cond_\w+|timer_\w+|(sched|pthread|pthread_attr)_[gs]etaffinity(_np)?|(totalorder|u?fromfp)\w*"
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


def find_in_toolchain(compiler: str, name: str) -> Path | None:
    path = Path(output_of(*shlex.split(compiler), f"-print-file-name={name}").strip())
    return path if path.is_absolute() and path.exists() else None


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
            if STILL_COMPATIBLE.fullmatch(name):
                return [name]
            if not OTHER_ABI.fullmatch(name):
                print(
                    f"warning: {name}@{symbol.version} is left out: today's version may have another ABI",
                    file=sys.stderr,
                )
            return []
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


def read_public_part(path: Path) -> SharedLibrary:
    library = read_shared_library(path)
    library.versions = [version for version in library.versions if version != "GLIBC_PRIVATE"]
    library.exports = [symbol for symbol in library.exports if symbol.version in library.versions]
    return library


def generate(arguments: argparse.Namespace) -> str:
    paths = {name: find_in_toolchain(arguments.cc, name) for name in SHARED_LIBRARIES}
    libraries = {name: read_public_part(path) for name, path in paths.items() if path is not None}
    if LIBC not in libraries:
        raise Failure(f"{arguments.cc} has no {LIBC}")
    for name in libraries[LIBC].needed:
        if path := find_in_toolchain(arguments.cc, name):
            libraries[name] = read_public_part(path)
    is_cut_down = bool(arguments.plugins or arguments.symbol)
    wanted = set(arguments.symbol) | imports_of(
        arguments.plugins,
        arguments.search,
        lambda name: name in libraries or name in EMPTY_LIBRARIES or NAME_OF_MUSL.fullmatch(name) is not None,
        lambda name: find_in_toolchain(arguments.cc, name),
    )
    wanted |= bridged_to(wanted, "newer_glibc", "musl_on_glibc")
    archives = Archives(find_archives(arguments.cc))

    stand_ins = []
    for soname, library in libraries.items():
        resolver = Resolver(library, archives, arguments.name_service)
        exports = (symbol for symbol in library.exports if not is_cut_down or symbol.name in wanted)
        targets = {symbol: target for symbol in exports if (target := resolver.target_of(symbol))}
        stand_ins.append(StandIn(soname, library.versions, targets))
    if unmet := set(arguments.symbol) - {symbol.name for stand_in in stand_ins for symbol in stand_in.targets}:
        raise Failure(f"the static C library cannot offer {', '.join(sorted(unmet))}")
    marker = "const char dlgraft_static_name_service = 1;\n" if arguments.name_service else ""
    return table_source(stand_ins, arguments.weak) + marker


if __name__ == "__main__":
    sys.exit(run(generate, "cc"))
