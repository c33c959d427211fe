"""The common names of ctypes and ctypes.wintypes whose meaning differs on Windows, with the meaning they have there.

In a script for a DLL, put `from dlgraft.windows import *` after the imports from ctypes.
"""

from __future__ import annotations

import ctypes
from typing import Any

from . import _calls
from ._api import checked, libdlgraft
from ._errors import CallError
from ._types import c_int64, c_uint64, c_wchar_p, create_unicode_buffer, wstring_at

__all__ = [
    "c_long",
    "c_ulong",
    "c_int64",
    "c_uint64",
    "c_longlong",
    "c_ulonglong",
    "c_size_t",
    "c_ssize_t",
    "c_longdouble",
    "c_wchar",
    "c_wchar_p",
    "create_unicode_buffer",
    "wstring_at",
    "BOOL",
    "LONG",
    "ULONG",
    "DWORD",
    "LPBOOL",
    "LPLONG",
    "PLONG",
    "PULONG",
    "LPDWORD",
    "PDWORD",
    "WCHAR",
    "LPWSTR",
    "LPCWSTR",
    "CFUNCTYPE",
    "WINFUNCTYPE",
    "get_last_error",
    "set_hardware_exceptions",
]

c_long = LONG = BOOL = ctypes.c_int32
c_ulong = ULONG = DWORD = ctypes.c_uint32
LPBOOL = LPLONG = PLONG = ctypes.POINTER(c_long)
PULONG = LPDWORD = PDWORD = ctypes.POINTER(c_ulong)
c_longlong = c_ssize_t = c_int64
c_ulonglong = c_size_t = c_uint64
c_longdouble = ctypes.c_double
c_wchar = WCHAR = ctypes.c_uint16
LPWSTR = LPCWSTR = c_wchar_p


def CFUNCTYPE(restype: Any, *argtypes: Any, use_errno: bool = False, use_last_error: bool = False) -> Any:
    """A type of function with Windows' convention. Call it with a Python function, or with an address in a DLL."""
    return _calls.prototype(restype, argtypes, uses_errno=use_errno)


WINFUNCTYPE = CFUNCTYPE


def get_last_error() -> int:
    """What GetLastError would return in this thread."""
    return int(libdlgraft().dlgraft_last_windows_error())


def set_hardware_exceptions(enabled: bool) -> None:
    """Makes a fault in a DLL raise CallError, as on Windows. It installs handlers for SIGSEGV and its kin."""
    checked(CallError, libdlgraft().dlgraft_set_hardware_exceptions, enabled)
