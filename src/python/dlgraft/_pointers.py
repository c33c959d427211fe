"""What a pointer argument leads to, as far as ctypes remembers it."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any

from ._layouts import is_ctype
from ._types import FunctionPointer, address_in

# What byref() and most from_param() methods return.
Converted: Any = type(ctypes.byref(ctypes.c_int()))
# memmove returns its first argument, which is the one way to read a pointer out of a Converted.
_identity = ctypes.CFUNCTYPE(ctypes.c_void_p)(address_in(ctypes.memmove) or 0)


def code_of(parameter: Any) -> str:
    """ctypes' letter for the type of a scalar, or of a Converted, whose repr is like <cparam 'd' (2.0)>."""
    return repr(parameter)[len("<cparam '")] if isinstance(parameter, Converted) else str(parameter._type_)


def address_of(parameter: Any) -> int:
    """The address that ctypes would pass."""
    return _identity(parameter, None, ctypes.c_size_t(0)) or 0


def _sources_of(parameter: Any) -> Iterator[Any]:
    """The parameter, and the objects that byref(), pointer() or cast() made it from."""
    source = parameter._obj if isinstance(parameter, Converted) else parameter
    if is_ctype(type(source)):
        yield source
        if isinstance(source._objects, dict):
            yield from (kept for kept in source._objects.values() if is_ctype(type(kept)))


def target_of(parameter: Any, address: int) -> Any:
    """The function that lies at `address`, or the data that holds it, with any array around that. None if unknown."""
    for source in _sources_of(parameter):
        if isinstance(source, FunctionPointer) and address_in(source) == address:
            return source
        if 0 <= address - ctypes.addressof(source) < ctypes.sizeof(source):
            while isinstance(source._b_base_, ctypes.Array):
                source = source._b_base_
            return source
    return None


def holds_own_text(pointer: Any) -> bool:
    """Whether a ctypes.c_wchar_p was set to a str, and not to an address."""
    return pointer._objects is not None and not isinstance(pointer._objects, dict)
