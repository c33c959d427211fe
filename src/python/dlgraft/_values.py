"""Values whose size or encoding differs on Windows, as they go to a DLL and come back."""

from __future__ import annotations

import ctypes
import functools
from typing import Any, Callable, NamedTuple

from . import _layouts, _types
from ._errors import warn_of_type
from ._types import UTF16, Scalar

# An adapter's letter for each of ctypes' own.
_LETTERS = {
    **{code: code for code in "bBhHiIqQfd"},
    **dict.fromkeys("zZPO", "P"),
    **{"l": "q", "L": "Q", "?": "B", "c": "b", "u": "H", "g": "d"},
}


class Incoming(NamedTuple):
    """How a value comes from a DLL, as a result or as a callback's argument."""

    letter: str  # in the adapter's signature
    wire_type: Any  # what ctypes is told to expect
    convert: Callable[[Any], Any] | None = None  # from that to the declared type


def letter_of(code: str) -> str:
    if code not in _LETTERS:
        raise TypeError(f"a DLL cannot take or return the ctypes type with the code {code!r}")
    return _LETTERS[code]


def settle_long(value: int) -> int:
    """A ctypes.c_long from a DLL, which may have been declared as a long of 32 bits or as an integer of 64."""
    if not 2**31 <= value < 2**32:
        return value
    # Both are possible. Error codes are small, and a count seldom lies just below 2**32.
    likelier = value - 2**32 if value >= 0xFF000000 else value
    doubt = "a value from the DLL could be a negative long or a 64-bit integer, and the likelier is taken"
    warn_of_type(f"{doubt}. {_layouts.LONG_ADVICE}")
    return likelier


def incoming_data(declared: Any) -> Incoming:
    """For any declared type but a function's."""
    if declared is None:
        return Incoming("v", None)
    if not _layouts.is_ctype(declared):
        return Incoming("i", ctypes.c_int, declared)
    if not issubclass(declared, Scalar):
        _layouts.check_shared(declared, is_argument=False)
        if not issubclass(declared, _layouts.AGGREGATES):
            return Incoming("P", declared)
        return Incoming(*_layouts.carrier_of(declared), declared.from_buffer_copy)
    if declared is ctypes.c_long:
        return Incoming("q", declared, settle_long)
    if issubclass(declared, ctypes.c_long):
        return Incoming("q", ctypes.c_long, lambda value: declared(settle_long(value)))
    if declared in (_types.c_wchar_p, ctypes.c_wchar_p):
        return Incoming("P", ctypes.c_void_p, lambda address: _types.c_wchar_p(address).value)
    # A subclass asks for the pointer itself, usually in order to free it.
    if declared._type_ == "Z":
        return Incoming("P", ctypes.c_void_p, _types.c_wchar_p)
    return Incoming(letter_of(declared._type_), ctypes.c_double if declared._type_ == "g" else declared)


@functools.cache
def lasting_wide_text(text: str | None) -> _types.c_wchar_p:
    """For a callback's result. The cache keeps it for good, as ctypes does."""
    return _types.c_wchar_p(text)


def narrowed_text(pointer: Any) -> Any:
    """A UTF-16 copy of what a ctypes.c_wchar_p was set to. It lasts as long as that, since a DLL may keep it."""
    copy = vars(pointer).get("_utf16")
    if copy is None or copy.value != pointer.value:
        copy = pointer._utf16 = _types.c_wchar_p(pointer.value)
    return copy


def is_wide_buffer(data: Any) -> bool:
    return isinstance(data, ctypes.Array) and data._type_ is ctypes.c_wchar


def narrowed_buffer(buffer: Any, offset: int) -> tuple[ctypes.c_void_p, Callable[[], None]]:
    """The same for an array of ctypes.c_wchar: where `offset` lies in the copy, and the function that copies back."""
    if "_utf16" not in vars(buffer):
        buffer._utf16 = ctypes.create_string_buffer(ctypes.sizeof(buffer))
    copy, units = buffer._utf16, _types.utf16(buffer[:])
    ctypes.memmove(copy, units, len(units))

    def copy_back() -> None:
        buffer[:] = copy.raw.decode(UTF16, "surrogatepass")[: len(buffer)]

    skipped = _types.utf16(buffer[: offset // ctypes.sizeof(ctypes.c_wchar)])
    return ctypes.c_void_p(ctypes.addressof(copy) + len(skipped)), copy_back


def settling(variable: ctypes.c_long) -> Callable[[], None]:
    """The function that gives an out-parameter its sign, if the DLL has written it."""
    before = variable.value

    def settle() -> None:
        if variable.value != before:
            variable.value = settle_long(variable.value)

    return settle
