"""libdlgraft's C interface."""

from __future__ import annotations

import ctypes
import functools
import weakref
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from typing import Any, Callable

from ._errors import CallError, Error, LoadError, Status

SONAME = "libdlgraft.so.1"
FORMAT_PE = 2
ADAPT_GUARDED_FUNCTION = 2
ADAPT_CALLBACK = 3

# The result, then the arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "adapter_address": (c_void_p, c_void_p),
    "adapter_free": (None, c_void_p),
    "adapter_new": (c_void_p, c_int, c_void_p, c_char_p, c_void_p),
    "error_code": (c_int, c_void_p),
    "error_free": (None, c_void_p),
    "error_message": (c_char_p, c_void_p),
    "free_library": (None, c_void_p),
    "get_symbol": (c_void_p, c_void_p, c_char_p, c_void_p),
    "get_windows_function": (c_void_p, c_char_p, c_char_p, c_void_p, c_void_p),
    "keep_library": (c_int, c_void_p),
    "last_windows_error": (c_uint32,),
    "library_format": (c_int, c_void_p),
    "load_library": (c_void_p, c_char_p, c_void_p, c_void_p),
    "load_memory": (c_void_p, c_char_p, c_size_t, c_char_p, c_void_p, c_void_p),
    "namespace_free": (None, c_void_p),
    "namespace_new": (c_void_p,),
    "options_add_search_path": (c_int, c_void_p, c_char_p),
    "options_allow_import": (c_int, c_void_p, c_char_p),
    "options_define_symbol": (c_int, c_void_p, c_char_p, c_void_p),
    "options_free": (None, c_void_p),
    "options_need_library": (c_int, c_void_p, c_char_p),
    "options_new": (c_void_p,),
    "options_provide_library": (c_int, c_void_p, c_char_p),
    "options_restrict_imports": (c_int, c_void_p),
    "options_set_bridge": (c_int, c_void_p, c_bool),
    "options_set_cache_dir": (c_int, c_void_p, c_char_p),
    "options_set_namespace": (c_int, c_void_p, c_void_p),
    "options_set_run_code": (c_int, c_void_p, c_bool),
    "options_set_use_memfd": (c_int, c_void_p, c_bool),
    "promote_library": (c_int, c_void_p),
    "set_hardware_exceptions": (c_int, c_bool, c_void_p),
    "wrap_dll_function": (c_void_p, c_void_p, c_void_p),
}

_HOW_TO_INSTALL = f"""The Python package needs dlgraft's C library, 0.2 or later. In dlgraft's source folder, run:
    make deps lib && sudo make install-lib && sudo ldconfig
If {SONAME} is installed elsewhere, start Python with its folder in LD_LIBRARY_PATH."""


@functools.cache
def libdlgraft() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(SONAME)
        for name, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(library, "dlgraft_" + name)
            function.restype, function.argtypes = result, arguments
    except OSError as error:
        raise LoadError(f"{error}\n{_HOW_TO_INSTALL}", Status.FILE_NOT_FOUND) from None
    except AttributeError as error:
        raise LoadError(f"{error}\n{_HOW_TO_INSTALL}", Status.UNSUPPORTED) from None
    return library


def take_error(error: c_void_p, kind: type[Error]) -> Error:
    """Frees a dlgraft_error, and returns it as an exception."""
    api = libdlgraft()
    taken = kind(api.dlgraft_error_message(error).decode(errors="replace"), api.dlgraft_error_code(error))
    api.dlgraft_error_free(error)
    return taken


def checked(kind: type[Error], function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function whose last parameter is a dlgraft_error**."""
    error = c_void_p()
    result = function(*arguments, ctypes.byref(error))
    if error:
        raise take_error(error, kind)
    return result


class Owned:
    """A pointer from libdlgraft, which is freed with the last reference to this object."""

    def __init__(self, pointer: int | None, free: Callable[[int], None]) -> None:
        if pointer is None:
            raise MemoryError
        self._as_parameter_ = c_void_p(pointer)
        # At exit, other threads and exit handlers may still run the library's code.
        weakref.finalize(self, free, pointer).atexit = False


class Adapter(Owned):
    """A function in one calling convention that calls `target` in the other."""

    def __init__(self, kind: int, target: int | None, signature: str) -> None:
        api = libdlgraft()
        pointer = checked(CallError, api.dlgraft_adapter_new, kind, target, signature.encode())
        super().__init__(pointer, api.dlgraft_adapter_free)
        self.address: int = api.dlgraft_adapter_address(self)
