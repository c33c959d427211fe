"""Writes the bridge's table as C++, from the rows that its sources declare (see rows.h) and shared_names.txt."""

import argparse
import dataclasses
import hashlib
import itertools
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
# As bridge::Crossing and Row::Kind count.
CROSSINGS = ["none", "newer_glibc", "glibc_on_musl", "musl_on_glibc"]
KINDS = ["defined", "computed", "alias", "shared", "left_out"]
FOREIGN = frozenset(CROSSINGS[2:])

LISTING_MACROS = """
#define BRIDGED(Returned, name, parameters) @defined|2.0|2.0||name@
#define BRIDGED_SINCE(version, Returned, name, parameters) @defined|version|2.0||name@
#define BRIDGED_VARIABLE(Type, name) @defined|2.0|2.0||name@
#define BRIDGED_ADDRESS(name) @computed|2.0|2.0||name@
#define BRIDGED_FOR_EACH_CPU(...) @defined|2.0|2.0||__VA_ARGS__@
#define BRIDGE_ALIAS(name, target) @alias|2.0|2.0|target|name@
#define BRIDGE_ALIAS_SINCE(version, name, target) @alias|version|2.0|target|name@
#define LEFT_OUT(reason, ...) @left_out|2.0|2.0|reason|__VA_ARGS__@
#define LEFT_OUT_BEFORE(version, reason, ...) @left_out|2.0|version|reason|__VA_ARGS__@
"""
LISTED_ROW = re.compile(rf"@({'|'.join(KINDS)})\|([^|]*)\|([^|]*)\|([^|]*)\|([^@]*)@")


@dataclasses.dataclass
class Row:
    name: str
    kind: str
    folder: str
    crossings: frozenset[str]
    since: str = "2.0"
    before: str = "2.0"
    detail: str = ""

    def has_range(self) -> bool:
        return (self.since, self.before) != ("2.0", "2.0")


def gnu_hash(name: str) -> int:
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def release(version: str) -> int:
    _, minor, patch, *_ = [*version.split("."), "0"]
    return int(minor) * 100 + int(patch)


def rows_in(folder: str, compiler: str) -> Iterator[Row]:
    """The preprocessor reads them without their includes, so that any compiler can list those for any host."""
    paths = [*sorted(HERE.glob("*/*.h")), *sorted((HERE / folder).glob("*.cpp"))]
    text = "".join(path.read_text() for path in paths)
    source = LISTING_MACROS + re.sub(r"(?m)^#(include|pragma).*", "", text)
    command = [*shlex.split(compiler), "-E", "-P", "-x", "c++", "-"]
    listing = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    crossings = FOREIGN | {folder} if folder not in FOREIGN else frozenset({folder})
    for kind, since, before, detail, names in LISTED_ROW.findall(listing):
        detail = "".join(re.findall(r'"([^"]*)"', detail)) if kind == "left_out" else detail.strip()
        for name in names.replace(",", " ").split():
            yield Row(name, kind, folder, crossings, since.strip(), before.strip(), detail)


def read_rows(compiler: str) -> list[Row]:
    rows = [row for folder in CROSSINGS[1:] for row in rows_in(folder, compiler)]
    keys = [(row.name, row.folder, row.since, row.before) for row in rows]
    if len(set(keys)) != len(keys):
        sys.exit(f"the bridge has two rows for {sorted({key[0] for key in keys if keys.count(key) > 1})}")
    own = {(row.name, row.folder) for row in rows if not row.has_range()}
    for name in re.sub("#.*", "", (HERE / "shared_names.txt").read_text()).split():
        rows.append(Row(name, "shared", "", frozenset(each for each in FOREIGN if (name, each) not in own)))
    return sorted((row for row in rows if row.crossings), key=lambda row: (gnu_hash(row.name), not row.has_range()))


def table_source(rows: list[Row], native_folders: list[str]) -> str:
    strings = sorted({text for row in rows for text in (row.name, row.detail)})
    texts = dict(zip(strings, itertools.accumulate((len(text) + 1 for text in strings), initial=0)))
    definitions: list[str] = []
    entries = []
    for row in rows:
        detail = texts[row.detail]
        if row.kind in ("defined", "computed"):
            detail = len(definitions)
            definitions.append(f"dlgraft.bridge.{row.name}.{row.since} - ." if row.folder in native_folders else "0")
        bits = sum(1 << CROSSINGS.index(crossing) for crossing in row.crossings)
        fields = [gnu_hash(row.name), texts[row.name], detail, release(row.since), release(row.before)]
        entries.append(f"{{{', '.join(map(str, fields))}, Row::Kind::{row.kind}, {bits}}},")
    digest = hashlib.sha256(repr((entries, strings)).encode()).hexdigest()[:16]
    label = "dlgraft.bridge.definitions"
    return "\n".join(
        [
            '#include "bridge/table.h"\n#pragma GCC visibility push(hidden)\nnamespace dlgraft::bridge::table {',
            "const Row rows[] = {", *entries, "};",
            f"const uint32_t row_count = {len(entries)};\nconst uint64_t digest = 0x{digest};",
            "const char text[] =", *(f'"{text}\\0"' for text in strings), ";\n}",
            f'asm(".pushsection .rodata.bridge, \\"a\\"; .balign 4; .globl {label}; .hidden {label}; {label}:\\n"',
            *(f'".long {definition}\\n"' for definition in definitions),
            '".popsection");\n',
        ]
    )  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cc", required=True)
    parser.add_argument("--native", nargs="*", help="the folders that the build has; without it, list the rows")
    arguments = parser.parse_args()
    rows = read_rows(arguments.cc)
    if arguments.native is not None:
        print(table_source(rows, arguments.native), end="")
        return
    for row in sorted(rows, key=lambda row: row.name):
        print(
            row.name, row.kind, row.folder, ",".join(sorted(row.crossings)), row.since, row.before, row.detail, sep="\t"
        )


if __name__ == "__main__":
    main()
