"""The types that differ between Linux and Windows, and the classes of ctypes that have no public names."""

from __future__ import annotations

import ctypes
import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:

    class Scalar:
        _type_: str
        value: Any

        def __init__(self, value: Any = ...) -> None:
            ...

    class FunctionPointer:
        argtypes: Any
        restype: Any
        errcheck: Any
        _argtypes_: tuple[Any, ...]
        _restype_: Any
        _library: object
        __name__: Any

        def __init__(self, target: Any = ...) -> None:
            ...

    class Pointer:
        _type_: Any

else:
    Scalar, FunctionPointer, Pointer = ctypes._SimpleCData, ctypes._CFuncPtr, ctypes._Pointer

UTF16 = "utf-16-le"


# On Linux, ctypes' own 64-bit types are other names for c_long and c_ulong.
class c_int64(Scalar):
    _type_ = "q"


class c_uint64(Scalar):
    _type_ = "Q"


def address_in(pointer: Any) -> int | None:
    """Where a ctypes pointer or function points. ctypes.cast would leave a reference cycle, and so delay an unload."""
    return ctypes.c_void_p.from_buffer_copy(pointer).value


def utf16(text: str) -> bytes:
    return text.encode(UTF16, "surrogatepass")


def _set_text(buffer: Any, text: str) -> None:
    units = utf16(text)
    if len(units) > ctypes.sizeof(buffer):
        raise ValueError("string too long")
    ctypes.memmove(buffer, units + b"\0\0", min(len(units) + 2, ctypes.sizeof(buffer)))


@functools.cache
def _wide_buffer_type(size: int) -> Any:
    return type(f"c_wchar_Array_{size}", (ctypes.c_uint16 * size,), {"value": property(wstring_at, _set_text)})


def create_unicode_buffer(init: str | int, size: int | None = None) -> Any:
    """An array of UTF-16 units: of this size, or with this text and a terminator. Its `value` is the text."""
    if isinstance(init, int):
        return _wide_buffer_type(init)()
    buffer = _wide_buffer_type(len(utf16(init)) // 2 + 1 if size is None else size)()
    buffer.value = init
    return buffer


def wstring_at(where: Any, size: int = -1) -> str:
    """The UTF-16 text at an address or a pointer, or in an array: `size` units of it, or all before its terminator."""
    is_array = isinstance(where, ctypes.Array)
    units = ctypes.cast(ctypes.addressof(where) if is_array else where, ctypes.POINTER(ctypes.c_uint16))
    if size < 0:
        end = ctypes.sizeof(where) // 2 if is_array else None
        size = 0
        while size != end and units[size]:
            size += 1
    return ctypes.string_at(units, 2 * size).decode(UTF16, "surrogatepass")


class c_wchar_p(ctypes.c_char_p):
    """A pointer to UTF-16 text. Its base class makes a structure that holds it keep the text alive."""

    def __init__(self, value: str | int | None = None) -> None:
        self._point_at(value)

    def _point_at(self, value: str | int | None) -> None:
        super().__init__(utf16(value) + b"\0\0" if isinstance(value, str) else value)

    def _text(self) -> str | None:
        address = address_in(self)
        return wstring_at(address) if address else None

    value: Any = property(_text, _point_at)

    @classmethod
    def from_param(cls, value: Any) -> Any:
        if isinstance(value, bytes):
            raise TypeError("a wide string must be a str, and not bytes")
        return cls(value) if isinstance(value, str) else ctypes.c_void_p.from_param(value)
