"""What a ctypes type holds, and whether a DLL would read that memory as Python does."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ._errors import warn_of_type
from ._types import FunctionPointer, Pointer, Scalar

AGGREGATES = (ctypes.Structure, ctypes.Union)
LONGS = (ctypes.c_long, ctypes.c_ulong)
LONG_ADVICE = (
    "On Linux ctypes has one class for c_long and c_int64, and one for c_ulong and c_size_t: take the type from "
    "dlgraft.windows instead"
)
_OTHER_SIZE = {"u": "c_wchar", "Z": "c_wchar_p", "g": "c_longdouble"}


def is_ctype(declared: Any) -> bool:
    return isinstance(declared, type) and issubclass(
        declared, (Scalar, Pointer, FunctionPointer, ctypes.Array, *AGGREGATES)
    )


def is_host_prototype(ctype: Any) -> bool:
    """Whether it is a type of function that has Linux's convention."""
    return issubclass(ctype, FunctionPointer) and not hasattr(ctype, "_has_windows_convention_")


def _fields_of(aggregate: Any) -> Iterator[tuple[str, Any, int]]:
    for base in aggregate.__mro__:
        for name, ctype, *_ in vars(base).get("_fields_", ()):
            yield name, ctype, getattr(base, name).offset


class _Leaf(NamedTuple):
    place: str  # for a message
    ctype: Any
    is_in_place: bool  # neither behind a pointer nor in a union
    has_neighbours: bool  # so that the wrong size would reach other data


def _leaves_of(leaf: _Leaf, seen: set[tuple[Any, bool]]) -> Iterator[_Leaf]:
    ctype = leaf.ctype
    if issubclass(ctype, AGGREGATES):
        if (ctype, leaf.is_in_place) not in seen:
            seen.add((ctype, leaf.is_in_place))
            is_in_place = leaf.is_in_place and issubclass(ctype, ctypes.Structure)
            for name, field, _ in _fields_of(ctype):
                yield from _leaves_of(_Leaf(f"{ctype.__name__}.{name}", field, is_in_place, True), seen)
    elif issubclass(ctype, ctypes.Array):
        yield from _leaves_of(leaf._replace(ctype=ctype._type_, has_neighbours=True), seen)
    elif issubclass(ctype, Pointer):
        if hasattr(ctype, "_type_"):
            yield from _leaves_of(_Leaf(leaf.place, ctype._type_, False, True), seen)
    else:
        yield leaf


@functools.cache
def _doubt_about(ctype: Any, is_argument: bool) -> str | None:
    is_compound = issubclass(ctype, (ctypes.Array, *AGGREGATES))
    doubt = None
    for leaf in _leaves_of(_Leaf("the data", ctype, is_argument and is_compound, not is_argument), set()):
        if issubclass(leaf.ctype, Scalar) and (name := _OTHER_SIZE.get(leaf.ctype._type_)):
            raise TypeError(f"{leaf.place} has ctypes.{name}, which differs on Windows; use dlgraft.windows.{name}")
        if is_host_prototype(leaf.ctype) and not leaf.is_in_place:
            raise TypeError(f"{leaf.place} has Linux's calling convention; declare it with dlgraft.windows.CFUNCTYPE")
        if issubclass(leaf.ctype, LONGS) and leaf.has_neighbours and doubt is None:
            doubt = f"{leaf.place} takes 8 bytes, but if it is a long, the DLL gives it 4. {LONG_ADVICE}"
    return doubt


def check_shared(ctype: Any, is_argument: bool) -> None:
    """Refuses a type whose memory a DLL would misread, and warns of one that it may.

    An argument is Python's memory: it may hold callbacks to adapt, and a lone long in it has room to spare.
    """
    if doubt := _doubt_about(ctype, is_argument):
        warn_of_type(doubt)


@functools.cache
def host_callbacks_in(ctype: Any) -> tuple[tuple[int, Any], ...]:
    """The offset and the type of each function pointer in it that has Linux's convention."""
    if issubclass(ctype, ctypes.Structure):
        parts = [(offset, field) for _, field, offset in _fields_of(ctype)]
    elif issubclass(ctype, ctypes.Array) and host_callbacks_in(element := ctype._type_):
        parts = [(index * ctypes.sizeof(element), element) for index in range(ctype._length_)]
    else:
        return ((0, ctype),) if is_host_prototype(ctype) else ()
    return tuple((start + offset, found) for start, part in parts for offset, found in host_callbacks_in(part))


def _codes_in(ctype: Any) -> set[str]:
    if issubclass(ctype, AGGREGATES):
        return {code for _, field, _ in _fields_of(ctype) for code in _codes_in(field)}
    if issubclass(ctype, ctypes.Array):
        return _codes_in(ctype._type_)
    return {ctype._type_ if issubclass(ctype, Scalar) else "P"}


@functools.cache
def carrier_of(aggregate: Any) -> tuple[str, Any]:
    """A structure of like members that Windows passes by value as it does `aggregate`, and its signature.

    Windows goes only by the size, and on ARM64 by whether all is floating-point. libffi has no unions or bit-fields.
    """
    size, codes = ctypes.sizeof(aggregate), _codes_in(aggregate)
    if size == 0:
        raise TypeError(f"{aggregate.__name__} has no fields, so it cannot be passed by value")
    integers = (ctypes.c_uint64, "Q"), (ctypes.c_uint32, "I"), (ctypes.c_uint16, "H"), (ctypes.c_uint8, "B")
    floats = [pair for pair in ((ctypes.c_float, "f"), (ctypes.c_double, "d")) if codes == {pair[1]}]
    units: list[tuple[Any, str]] = [*floats, *integers]
    unit, letter = next(pair for pair in units if size % ctypes.sizeof(pair[0]) == 0)
    count = size // ctypes.sizeof(unit)
    # Older versions of ctypes misplace an array that travels in registers.
    fields = [(f"member{index}", unit) for index in range(count)] if size <= 32 else [("members", unit * count)]
    return f"{{{count}{letter}}}", type("Carrier", (ctypes.Structure,), {"_fields_": fields})
