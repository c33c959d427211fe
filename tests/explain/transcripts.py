"""Checks that a document shows what its commands print today, and quotes its source files as they are.

Usage: transcripts.py COMMAND FOLDER DOCUMENT [--update]

Each `$ dlgraft ...` line of a console block is run in FOLDER. A C block that follows a link to a file is that file.
"""

import difflib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

TRANSCRIPT = re.compile(r"^\$ dlgraft (?P<arguments>.*)\n(?:(?!\$ |```).*\n)*", re.MULTILINE)
QUOTATION = re.compile(r"(?P<lead>\]\((?P<path>[^)]+\.c)\):\n\n```c\n)(?:(?!```).*\n)*")


def refreshed(document: Path, command: Path, folder: Path) -> str:
    def run(match: re.Match[str]) -> str:
        environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
        words = [str(command), *shlex.split(match["arguments"])]
        output = subprocess.run(words, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)
        return f"$ dlgraft {match['arguments']}\n{output.stdout}"

    def quote(match: re.Match[str]) -> str:
        return match["lead"] + (document.parent / match["path"]).read_text()

    text, count = TRANSCRIPT.subn(run, document.read_text())
    if count == 0:
        sys.exit(f"{document} has no transcript")
    return QUOTATION.sub(quote, text)


def main() -> int:
    command, folder, document = (Path(argument).resolve() for argument in sys.argv[1:4])
    stated, current = document.read_text(), refreshed(document, command, folder)
    if sys.argv[4:] == ["--update"]:
        document.write_text(current)
        return 0
    sys.stdout.writelines(difflib.unified_diff(stated.splitlines(True), current.splitlines(True), "stated", "current"))
    return 0 if stated == current else 1


if __name__ == "__main__":
    sys.exit(main())
