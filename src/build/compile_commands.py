"""Turns the linter's commands, as `make -n` prints them, into a compilation database."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path


def entries(recipes: str) -> Iterator[dict[str, str | list[str]]]:
    for line in recipes.replace("\\\n", " ").splitlines():
        words = shlex.split(line)
        if "clang-tidy" not in words:
            continue
        separator = words.index("--")
        source, flags = words[separator - 1], words[separator + 1 : words.index("&&")]
        compiler = "clang++" if source.endswith(".cpp") else "clang"
        yield {"directory": str(Path.cwd()), "file": source, "arguments": [compiler, *flags, "-c", source]}


def main() -> int:
    database = list(entries(sys.stdin.read()))
    print(json.dumps(database, indent=2))
    return 0 if database else 1


if __name__ == "__main__":
    sys.exit(main())
