"""compare_headers.py CPU CROSS MUSL_HEADERS: holds what the bridge relies on against the headers of glibc and of musl.

The shared names rely on all that both define: each constant, each size and each member's offset must be equal, or be in
differences.txt. The bridge's own copies of either's definitions are held by glibc.inc and musl.inc. Nothing is run.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
# Those that only describe a device's or a protocol's data, which no function reads, or that cannot be had together.
UNREAD_HEADERS = re.compile(
    r"bits/|scsi/|net/(ethernet|if_arp|route)|netinet/(?!in\.h)|netpacket/|arpa/(ftp|telnet|tftp)|(ar|cpio|elf|link|tar|lastlog"
    r"|stropts|stdc-predef|tgmath|stdnoreturn|iso646|libgen|features|values|paths|wait|fts)\.h"
    r"|sys/(cachectl|errno|fcntl|io|kd|mtio|poll|procfs|reg|signal|soundcard|stropts|termios|user|vt|syscall|acct|ttydefaults)|syscall\.h"
)
NOT_CONSTANT = -0x5A5A5A5A5A
DWARF_ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \((\w+)\)")
DWARF_ATTRIBUTE = re.compile(r"\s+<\w+>\s+DW_AT_(name|type|byte_size|data_member_location)\s*:.*?([^\s<>]+)>?$")


class Headers:
    def __init__(self, compiler: list[str], includes: str) -> None:
        self.compiler = [*compiler, "-D_GNU_SOURCE", "-w"]
        self.includes = includes

    def compile(self, source: str, *options: str) -> str:
        command = [*self.compiler, *options, "-x", "c", "-"]
        return subprocess.run(
            command, input=self.includes + source, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def macros(self) -> set[str]:
        return set(re.findall(r"(?m)^#define (?!__|_[A-Z]+_H\b)(_?[A-Z]\w*) \S", self.compile("", "-E", "-dM")))

    def expanding_to(self, pattern: str, names: list[str]) -> list[str]:
        expanded = self.compile("".join(f'@ "{name}" {name}\n' for name in names), "-E", "-P")
        return re.findall(rf'(?m)^@ "(\w+)" (?:{pattern})++$', expanded)

    def constants(self, names: list[str]) -> dict[str, int]:
        values = "".join(f"__builtin_constant_p({name}) ? (long)({name}) : {NOT_CONSTANT},\n" for name in names)
        assembly = self.compile(f"const long values[] = {{{values}}};", "-S", "-o", "-")
        return dict(zip(names, map(int, re.findall(r"\.(?:quad|xword)\s+(\S+)", assembly)), strict=True))

    def layouts(self) -> dict[str, int]:
        with tempfile.NamedTemporaryFile() as output:
            self.compile("", "-c", "-g", "-fno-eliminate-unused-debug-types", "-o", output.name)
            dump = subprocess.run(
                ["readelf", "--debug-dump=info", output.name], capture_output=True, text=True, check=True
            )
        return dict(facts_in(dump.stdout))


def facts_in(dump: str) -> Iterator[tuple[str, int]]:
    """The size of each type, and the offset and the size of each member."""
    entries: dict[str, dict[str, str]] = {}
    members: dict[str, list[dict[str, str]]] = {}
    entry: dict[str, str] = {}
    parent = ""
    for line in dump.splitlines():
        if start := DWARF_ENTRY.match(line):
            entry = entries[f"0x{start[2]}"] = {"tag": start[3]}
            parent = f"0x{start[2]}" if start[1] == "1" else parent
            if start[3] == "DW_TAG_member":
                members.setdefault(parent, []).append(entry)
        elif attribute := DWARF_ATTRIBUTE.match(line):
            entry[attribute[1]] = attribute[2]

    def underlying(key: str) -> str:
        is_alias = key in entries and entries[key]["tag"] in (
            "DW_TAG_typedef",
            "DW_TAG_const_type",
            "DW_TAG_volatile_type",
        )
        return underlying(entries[key].get("type", "")) if is_alias else key

    def describe(name: str, key: str, offset: int) -> Iterator[tuple[str, int]]:
        for member in members.get(key, []):
            place = offset + int(member.get("data_member_location", "0"), 0)
            inner = underlying(member["type"])
            if member.get("name", "_").startswith("_"):
                yield from describe(name, inner, place)
            else:
                yield f"{name}.{member['name']}", place
                yield f"{name}.{member['name']}:size", int(entries[inner].get("byte_size", "0"), 0)

    for key, entry in entries.items():
        if entry["tag"] in ("DW_TAG_typedef", "DW_TAG_structure_type") and not entry.get("name", "_").startswith("_"):
            if size := entries.get(underlying(key), {}).get("byte_size"):
                yield f"{entry['name']}:size", int(size, 0)
                yield from describe(entry["name"], underlying(key), 0)


def main() -> int:
    cpu, cross, musl_folder = sys.argv[1:]
    gcc = f"{cross}gcc"
    for_musl = ["-nostdinc", "-isystem", musl_folder]
    names = sorted(str(path.relative_to(musl_folder)) for path in Path(musl_folder).rglob("*.h"))
    includes = "".join(
        f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in names if not UNREAD_HEADERS.match(name)
    )
    glibc, musl = Headers([gcc], includes), Headers([gcc, *for_musl], includes)
    constants = musl.expanding_to(
        r"[-+~|&()<>* ]|0x[0-9a-fA-F]+[uUlL]*|\d+[uUlL]*", sorted(glibc.macros() & musl.macros())
    )
    constants = glibc.expanding_to(r"(?!sizeof)[^{\n]", constants)
    glibcs, musls = (headers.constants(constants) | headers.layouts() for headers in (glibc, musl))

    known = re.compile("|".join(re.sub("#.*", "", (HERE / "differences.txt").read_text()).split()))
    shared = sorted(glibcs.keys() & musls.keys())
    differing = [name for name in shared if glibcs[name] != musls[name]]
    unknown = [name for name in differing if not known.fullmatch(name)]
    for name in unknown:
        print(f"{name}: glibc {'not constant' if glibcs[name] == NOT_CONSTANT else glibcs[name]}, musl {musls[name]}")

    syntax = [f"{cross}g++", "-std=c++20", "-fsyntax-only", "-w", "-x", "c++", "-Isrc"]
    copies: dict[str, list[str]] = {"glibc.inc": [], "musl.inc": for_musl}
    failures = [subprocess.run([*syntax, *flags, HERE / name]).returncode for name, flags in copies.items()]
    has_passed = not unknown and not any(failures) and "regex_t.re_nsub" in differing and "FTW_D" in differing
    print(
        f"== headers of glibc and musl on {cpu}: {len(shared)} facts, of which {len(differing)} differ",
        "" if has_passed else "FAILED",
    )
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
