"""ctypes.CDLL for ELF libraries and Windows DLLs, loaded by dlgraft and not by the system loader.

>>> import ctypes, dlgraft
>>> zlib = dlgraft.CDLL("/usr/x86_64-w64-mingw32/lib/zlib1.dll")
>>> zlib.crc32.argtypes = [ctypes.c_ulong, ctypes.c_char_p, ctypes.c_uint]
>>> zlib.crc32.restype = ctypes.c_ulong
>>> zlib.crc32(0, b"hello", 5)
907060870
"""

from . import windows
from ._errors import CallError, DllTypeWarning, Error, LoadError, Status, SymbolError
from ._library import CDLL, Namespace, in_dll

__all__ = [
    "CDLL",
    "CallError",
    "DllTypeWarning",
    "Error",
    "LoadError",
    "Namespace",
    "Status",
    "SymbolError",
    "in_dll",
    "windows",
]

# Tracebacks then show the names that a program can use.
for _public in (CDLL, CallError, DllTypeWarning, Error, LoadError, Namespace, Status, SymbolError):
    _public.__module__ = __name__
