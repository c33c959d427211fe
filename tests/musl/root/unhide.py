"""unhide.py OBJECT: gives default visibility to each global symbol that a 64-bit ELF object file defines."""

import struct
import sys
from pathlib import Path

SHT_SYMTAB = 2
SYMBOL_SIZE = 24


def main() -> None:
    path = Path(sys.argv[1])
    image = bytearray(path.read_bytes())
    (sections_at,) = struct.unpack_from("<Q", image, 0x28)
    section_size, section_count = struct.unpack_from("<HH", image, 0x3A)
    for header in range(sections_at, sections_at + section_size * section_count, section_size):
        _, kind, _, _, start, size, names, first_global = struct.unpack_from("<IIQQQQII", image, header)
        if kind != SHT_SYMTAB:
            continue
        (names_at,) = struct.unpack_from("<Q", image, sections_at + names * section_size + 0x18)
        for symbol in range(start + first_global * SYMBOL_SIZE, start + size, SYMBOL_SIZE):
            name, _, other, section = struct.unpack_from("<IBBH", image, symbol)
            # Unwind tables reach these by an offset.
            if section != 0 and not image.startswith(b"DW.ref.", names_at + name):
                image[symbol + 5] = other & ~3
    path.write_bytes(image)


if __name__ == "__main__":
    main()
