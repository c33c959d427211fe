"""list_abi.py LIBRARY HEADER...: prints the soname, the exported symbols and the values of the public enums."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def exported_symbols(tables: str) -> list[str]:
    rows = (line.split() for line in tables.splitlines() if re.match(r"\s*\d+:", line))
    # The one absolute symbol is the version's own name.
    return sorted(row[-1] for row in rows if row[4] != "LOCAL" and not {"UND", "ABS"}.intersection(row))


def enum_values(headers: str) -> Iterator[str]:
    for name, body in sorted(re.findall(r"\benum\s+(\w+)\s*\{([^}]*)\}", headers)):
        for member in filter(None, map(str.strip, body.split(","))):
            if not re.fullmatch(r"\w+ = \d+", member):
                sys.exit(f"{name}: {member} must state its number")
            yield f"{name} {member}"


def main() -> None:
    tables = subprocess.check_output(["readelf", "-W", "--dynamic", "--dyn-syms", sys.argv[1]], text=True)
    headers = re.sub(r"/\*.*?\*/", "", "".join(Path(path).read_text() for path in sys.argv[2:]), flags=re.DOTALL)
    symbols = exported_symbols(tables)
    declared = set(re.findall(r"^DLGRAFT_API [^(]*?(\w+)\(", headers, flags=re.MULTILINE))
    if unmatched := declared ^ {symbol.partition("@")[0] for symbol in symbols}:
        sys.exit(f"declared or exported, and not both: {' '.join(sorted(unmatched))}")
    for soname in re.findall(r"\(SONAME\).*\[(.*)\]", tables):
        print("soname", soname)
    for symbol in symbols:
        print("symbol", symbol)
    for value in enum_values(headers):
        print("enum", value)


if __name__ == "__main__":
    main()
