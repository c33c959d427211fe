"""Debian's zlib and libgcc, as ELF libraries and as MinGW's DLLs."""

import ctypes
import unittest
import zlib
from ctypes import CFUNCTYPE, byref, c_char_p, c_double, c_float, c_int, c_uint, c_void_p
from pathlib import Path
from typing import Any

import dlgraft
from support import IS_X86_64, declare, structure

TEXT = b"".join(b"line %d\n" % number for number in range(2000))


class Elf(unittest.TestCase):
    types: Any = ctypes

    def load(self, name: str) -> dlgraft.CDLL:
        return dlgraft.CDLL({"zlib": "libz.so.1", "libgcc": "libgcc_s.so.1"}[name], namespace=True)

    def test_a_checksum_with_the_types_of_zlibs_header(self) -> None:
        crc32 = declare(self.load("zlib"), "crc32", ctypes.c_ulong, ctypes.c_ulong, c_char_p, c_uint)
        for data in (b"hello", b"a", TEXT):
            self.assertEqual(crc32(0, data, len(data)), zlib.crc32(data))

    def test_an_out_parameter(self) -> None:
        packed, size = ctypes.create_string_buffer(len(TEXT)), ctypes.c_ulong(len(TEXT))
        self.assertEqual(self.load("zlib").compress(packed, byref(size), TEXT, ctypes.c_ulong(len(TEXT))), 0)
        self.assertEqual(zlib.decompress(packed.raw[: size.value]), TEXT)

    def test_a_stream_with_callbacks_for_its_memory(self) -> None:
        blocks: dict[int, Any] = {}
        sizes = []

        def allocate(opaque: int, count: int, size: int) -> int:
            sizes.append((opaque, count * size))
            block = ctypes.create_string_buffer(count * size)
            blocks[ctypes.addressof(block)] = block
            return ctypes.addressof(block)

        def free(opaque: int, address: int) -> None:
            del blocks[address]

        allocator, freer = CFUNCTYPE(c_void_p, c_void_p, c_uint, c_uint), CFUNCTYPE(None, c_void_p, c_void_p)
        ulong = self.types.c_ulong
        stream = structure(
            **dict(next_in=c_char_p, avail_in=c_uint, total_in=ulong, next_out=c_void_p, avail_out=c_uint),
            **dict(total_out=ulong, msg=c_char_p, state=c_void_p, zalloc=allocator, zfree=freer, opaque=c_void_p),
            **dict(data_type=c_int, adler=ulong, reserved=ulong),
        )(zalloc=allocator(allocate), zfree=freer(free), opaque=42)
        library, packed = self.load("zlib"), ctypes.create_string_buffer(len(TEXT))
        version = declare(library, "zlibVersion", c_char_p)()
        self.assertEqual(library.deflateInit_(byref(stream), 6, version, ctypes.sizeof(stream)), 0)
        stream.next_in, stream.avail_in = TEXT, len(TEXT)
        stream.next_out, stream.avail_out = ctypes.addressof(packed), len(packed)
        self.assertEqual(library.deflate(byref(stream), zlib.Z_FINISH), 1)
        self.assertEqual(library.deflateEnd(byref(stream)), 0)
        self.assertEqual(zlib.decompress(packed.raw[: stream.total_out]), TEXT)
        self.assertEqual(stream.adler, zlib.adler32(TEXT))
        self.assertIn((42, 65536), sizes)
        self.assertEqual(blocks, {})

    def test_floats_and_a_structure_of_them(self) -> None:
        libgcc = self.load("libgcc")
        self.assertEqual(declare(libgcc, "__powidf2", c_double, c_double, c_int)(1.5, 3), 3.375)
        self.assertEqual(declare(libgcc, "__powisf2", c_float, c_float, c_int)(2, -2), 0.25)
        for name, real in (("__muldc3", c_double), ("__mulsc3", c_float)):
            product = declare(libgcc, name, structure(real=real, imag=real), real, real, real, real)(1.5, 2, 3, -4)
            self.assertEqual(complex(product.real, product.imag), (1.5 + 2j) * (3 - 4j))


@unittest.skipUnless(IS_X86_64, "MinGW's DLLs are for x64; third_party_aarch64.py calls a real one for ARM64")
class Dll(Elf):
    types = dlgraft.windows

    def load(self, name: str) -> dlgraft.CDLL:
        libgcc = next(Path("/usr/lib/gcc/x86_64-w64-mingw32").glob("*-posix/libgcc_s_seh-1.dll"))
        folders = ["/usr/x86_64-w64-mingw32/lib"]
        return dlgraft.CDLL(libgcc if name == "libgcc" else "zlib1.dll", namespace=True, search_paths=folders)
