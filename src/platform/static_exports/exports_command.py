"""Writes, as C, the table through which a static program offers its own C library to what dlgraft loads."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from shared_libraries import Failure


def run(generate: Callable[[argparse.Namespace], str], default_compiler: str) -> int:
    parser = argparse.ArgumentParser(prog="dlgraft-static-exports", description=__doc__.splitlines()[0])
    compiler = os.environ.get("CC", default_compiler)
    option = parser.add_argument
    option("plugins", nargs="*", type=Path, metavar="PLUGIN", help="offer only what these and their dependencies need")
    option("--symbol", action="append", default=[], metavar="NAME", help="offer this too, for dlsym")
    option("--search", action="append", default=[], type=Path, metavar="DIR", help="seek dependencies here")
    option("--name-service", action="store_true", help="offer the real getpwnam, getaddrinfo and their like")
    option("--cc", default=compiler, help=f"the program's compiler (default: $CC, or {default_compiler})")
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
