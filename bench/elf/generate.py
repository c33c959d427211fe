"""Builds libraries whose relocations, symbols and dependencies grow tenfold at each step."""

import shutil
import subprocess
import sys
from pathlib import Path


def build(compiler: str, library: Path, lines: list[str], flags: list[str]) -> None:
    text = "\n".join(['.section .note.GNU-stack, "", %progbits', '.section .data.rel.ro, "aw"', ".p2align 3", *lines, ""])
    command = [compiler, "-shared", "-x", "assembler", "-", "-o", str(library), *flags]
    subprocess.run(command, input=text, text=True, check=True)


def main() -> None:
    compiler, folder = sys.argv[1], Path(sys.argv[2])
    for count in (1_000, 10_000, 100_000, 1_000_000):
        build(compiler, folder / f"relocations_{count}.so", ["start:", f".rept {count}", ".quad start", ".endr"], [])
    for count in (100, 1_000, 10_000, 100_000):
        names = [f"generated_symbol_{index}" for index in range(count)]
        build(compiler, folder / f"symbols_{count}.so", [f".globl {name}\n{name}: .quad {name}" for name in names], [])
    build(compiler, folder / "leaf.so", [".globl leaf", ".type leaf, %object", ".size leaf, 8", "leaf: .quad leaf"], [])
    leaves = [shutil.copy(folder / "leaf.so", folder / f"leaf_{index}.so") for index in range(1_000)]
    for count in (1, 10, 100, 1_000):
        needs = [f"-l:{Path(leaf).name}" for leaf in leaves[:count]]
        flags = [f"-L{folder}", "-Wl,--no-as-needed,-rpath,$ORIGIN", *needs]
        build(compiler, folder / f"dependencies_{count}.so", [".quad leaf"], flags)


if __name__ == "__main__":
    main()
