"""The bridge's table, of which the build puts a copy beside this file."""

import zipfile
from pathlib import Path


def bridged_to(names: set[str], *crossings: str) -> set[str]:
    """The further names that the bridge takes from the host in place of these."""
    rows = (line.split("\t") for line in zipfile.Path(Path(__file__).parent, "bridge.tsv").read_text().splitlines())
    aliases = (row for row in rows if row[1] == "alias" and not set(row[3].split(",")).isdisjoint(crossings))
    targets = {row[6] for row in aliases if row[0] in names} - names
    return targets | bridged_to(names | targets, *crossings) if targets else set()
