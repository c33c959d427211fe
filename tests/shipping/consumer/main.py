"""main.py LIBDLGRAFT: calls a copy of zlib that dlgraft has mapped, though Python may have one of its own."""

import sys
from ctypes import CDLL, CFUNCTYPE, c_char_p, c_int, c_uint, c_ulong, c_void_p

ORIGIN_FILE = 1

dlgraft = CDLL(sys.argv[1])
new_namespace = CFUNCTYPE(c_void_p)(("dlgraft_namespace_new", dlgraft))
new_options = CFUNCTYPE(c_void_p)(("dlgraft_options_new", dlgraft))
set_namespace = CFUNCTYPE(c_int, c_void_p, c_void_p)(("dlgraft_options_set_namespace", dlgraft))
load_library = CFUNCTYPE(c_void_p, c_char_p, c_void_p, c_void_p)(("dlgraft_load_library", dlgraft))
origin_of = CFUNCTYPE(c_int, c_void_p)(("dlgraft_library_origin", dlgraft))
get_symbol = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_void_p)(("dlgraft_get_symbol", dlgraft))

options = new_options()
set_namespace(options, new_namespace())
zlib = load_library(b"libz.so.1", options, None)
assert zlib and origin_of(zlib) == ORIGIN_FILE
crc32 = CFUNCTYPE(c_ulong, c_ulong, c_char_p, c_uint)(get_symbol(zlib, b"crc32", None))
print(crc32(0, b"hello", 5))
