"""Calls to a DLL and back from it. ctypes makes each with Linux's convention, and an adapter passes it on."""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_void_p
from typing import Any, Callable

from . import _layouts, _types, _values
from ._api import ADAPT_CALLBACK, ADAPT_GUARDED_FUNCTION, Adapter, checked, libdlgraft, take_error
from ._errors import CallError, warn_of_type
from ._types import FunctionPointer, Pointer, Scalar, address_in
from ._values import Incoming

# What from_param() and byref() return. Only its repr tells its type, as in <cparam 'd' (2.0)>.
_Converted = type(ctypes.byref(ctypes.c_int()))
_CODE_IN_REPR = len("<cparam '")
# memmove returns its first argument, which is the one way to read a pointer out of a _Converted.
_as_wide_text = ctypes.CFUNCTYPE(ctypes.c_wchar_p)(address_in(ctypes.memmove) or 0)

# Addresses outside any DLL that are known to have Windows' convention.
_windows_functions: set[int] = set()

AfterCall = list[Callable[[], None]]


class DllFunction(FunctionPointer):
    """A ctypes function with Windows' convention. Its address is fit to give to a DLL."""

    _flags_ = ctypes.CDLL._func_flags_
    _restype_ = ctypes.c_int
    _has_windows_convention_ = True
    _uses_errno = False
    _library = None

    def __new__(cls, *target: Any) -> Any:
        if not target or isinstance(target[0], int):
            return super().__new__(cls, *target)
        if not callable(target[0]):
            raise TypeError("argument must be callable or integer function address")
        callback = _Callback(cls, target[0])
        # What is cast stays alive with the result, and with any structure that the result is stored in.
        return ctypes.cast(callback, cls)  # type: ignore[type-var]

    def __call__(self, *arguments: Any) -> Any:
        declared = self.argtypes or ()
        if len(arguments) < len(declared):
            plural = "" if len(declared) == 1 else "s"
            raise TypeError(f"this function takes at least {len(declared)} argument{plural} ({len(arguments)} given)")
        after_call: AfterCall = []
        letters, values = [], []
        for index, argument in enumerate(arguments):
            try:
                letter, value = _outgoing(argument, declared[index] if index < len(declared) else None, after_call)
            except Exception as error:
                raise ctypes.ArgumentError(f"argument {index + 1}: {type(error).__name__}: {error}") from None
            letters.append("..." + letter if index == len(declared) > 0 else letter)
            values.append(value)
        returned = _incoming(self.restype)

        result = self._call(f"{returned.letter}({''.join(letters)})", returned.wire_type, values)
        for step in after_call:
            step()
        if returned.convert is not None:
            result = returned.convert(result)
        if isinstance(result, DllFunction):
            result._library = self._library
        if self.errcheck is None:
            return result
        replacement = self.errcheck(result, self, arguments)
        return result if replacement is arguments else replacement

    def _call(self, signature: str, wire_type: Any, values: list[Any]) -> Any:
        adapted = vars(self).setdefault("_adapted", {})
        key = (address_in(self), signature, wire_type)
        if key not in adapted:
            adapter = Adapter(ADAPT_GUARDED_FUNCTION, key[0], signature)
            adapted.setdefault(key, (adapter, ctypes.CFUNCTYPE(wire_type)(adapter.address)))
        errno = _errno_location()().contents if self._uses_errno else None
        if errno is not None:
            errno.value = ctypes.get_errno()
        failure = c_void_p()
        result = adapted[key][1](ctypes.byref(failure), *values)
        if errno is not None:
            ctypes.set_errno(errno.value)
        if failure:
            raise take_error(failure, CallError)
        return result


@functools.cache
def _errno_location() -> Any:
    address = checked(CallError, libdlgraft().dlgraft_get_windows_function, b"ucrtbase.dll", b"_errno", None)
    return prototype(ctypes.POINTER(ctypes.c_int))(address)


def export_at(address: int, uses_errno: bool) -> FunctionPointer:
    function = DllFunction(address)
    function._uses_errno = uses_errno
    _windows_functions.add(address)
    return function


@functools.cache
def prototype(restype: Any, *argtypes: Any) -> Any:
    """A type of function with Windows' convention."""
    members = {"_flags_": DllFunction._flags_, "_restype_": restype, "_argtypes_": argtypes}
    return type("WinFunctionType", (DllFunction,), members)


def dll_prototype_of(function_type: Any) -> Any:
    if issubclass(function_type, DllFunction):
        return function_type
    return prototype(function_type._restype_, *getattr(function_type, "_argtypes_", ()))


@functools.cache
def _as_declared(declared: Any, address: int | None) -> Any:
    """A DLL's function as an instance of a type that ctypes made. It lasts, as whoever gets it may keep it."""
    return declared(dll_prototype_of(declared)(address)) if address else declared()


def _incoming(declared: Any, goes_through_ctypes: bool = False) -> Incoming:
    if not isinstance(declared, type) or not issubclass(declared, FunctionPointer):
        return _values.incoming_data(declared)
    if goes_through_ctypes and _layouts.is_host_prototype(declared):
        return Incoming("P", c_void_p, functools.partial(_as_declared, declared))
    if goes_through_ctypes:
        return Incoming("P", declared)
    return Incoming("P", c_void_p, lambda address: dll_prototype_of(declared)(address or 0))


def _outgoing(argument: Any, declared: Any, after_call: AfterCall) -> tuple[str, Any]:
    """An argument's letter in the signature, and what ctypes is to pass. Integers and pointers each fill one word."""
    if declared is ctypes.c_longdouble:
        declared = ctypes.c_double
    if isinstance(argument, ctypes.c_longdouble):
        argument = ctypes.c_double(argument.value)
    parameter = argument if declared is None else declared.from_param(argument)
    while hasattr(parameter, "_as_parameter_"):
        parameter = parameter._as_parameter_

    if parameter is None or isinstance(parameter, (int, bytes)):
        return "Q", parameter
    if isinstance(parameter, str):
        return "Q", _types.c_wchar_p(parameter)
    if isinstance(argument, FunctionPointer) or isinstance(parameter, FunctionPointer):
        return "Q", c_void_p(address_for_dll(parameter if isinstance(parameter, FunctionPointer) else argument))
    if isinstance(parameter, _layouts.AGGREGATES):
        _share(parameter, after_call)
        signature, carrier = _layouts.carrier_of(type(parameter))
        return signature, carrier.from_buffer_copy(parameter)
    if isinstance(parameter, (_Converted, Scalar)):
        code = parameter._type_ if isinstance(parameter, Scalar) else repr(parameter)[_CODE_IN_REPR]
        if code == "Z":
            text = argument if isinstance(argument, str) else _as_wide_text(parameter, None, ctypes.c_size_t(0))
            return "Q", _types.c_wchar_p(text)
        if code != "P" or isinstance(parameter, Scalar):
            letter = _values.letter_of(code)
            return (letter if letter in "fd" else "Q"), parameter
    elif not isinstance(parameter, (Pointer, ctypes.Array)):
        raise TypeError(f"Don't know how to convert {type(parameter).__name__}; set argtypes")

    data = _values.pointee_of(parameter)
    if _values.is_wide_buffer(data):
        parameter, copy_back = _values.narrowed_copy(data)
        after_call.append(copy_back)
    elif type(data) is ctypes.c_long:
        after_call.append(_values.settling(data))
    elif data is not None:
        _share(data, after_call)
    return "Q", parameter


def _share(data: Any, after_call: AfterCall) -> None:
    """Makes memory fit for a DLL to read. Its callbacks stay adapted, as the DLL may keep the pointer."""
    ctype: Any = type(data)
    _layouts.check_shared(ctype, is_argument=True)
    for offset, function_type in _layouts.host_callbacks_in(ctype):
        slot = c_void_p.from_buffer(data, offset)
        if slot.value and not _has_windows_convention(slot.value):
            slot.value = _adapted_callback(slot.value, function_type).value
        after_call.append(functools.partial(_note_written, slot, slot.value, ctype))


def _note_written(slot: c_void_p, before: int | None, holder: Any) -> None:
    if not slot.value or slot.value == before:
        return
    if not _has_windows_convention(slot.value):
        _windows_functions.add(slot.value)
    warn_of_type(
        f"the DLL has stored a function in {holder.__name__}, which Python would call with Linux's convention; "
        "declare its type with dlgraft.windows.CFUNCTYPE"
    )


def _has_windows_convention(address: int) -> bool:
    return address in _windows_functions or libdlgraft().dlgraft_wrap_dll_function(address, None) != address


class _Callback(c_void_p):
    """The address at which a DLL can call `function`: a Python callable, or a ctypes function of this type."""

    def __init__(self, function_type: Any, function: Any) -> None:
        restype = function_type._restype_
        is_native = isinstance(function, FunctionPointer) and not isinstance(function, DllFunction)
        arguments = [_incoming(declared, is_native) for declared in function_type._argtypes_]
        returned = _incoming(restype)
        returns_wide_text = restype is _types.c_wchar_p or getattr(restype, "_type_", None) == "Z"

        def convert_and_call(*values: Any) -> Any:
            converted = (each.convert(value) if each.convert else value for each, value in zip(arguments, values))
            result = function(*converted)
            return _values.lasting_wide_text(result) if returns_wide_text else result

        wire_types = (returned.wire_type, *(each.wire_type for each in arguments))
        is_same = wire_types == (restype, *function_type._argtypes_) and not any(each.convert for each in arguments)
        self._target = function if is_same and is_native else ctypes.CFUNCTYPE(*wire_types)(convert_and_call)
        signature = f"{returned.letter}({''.join(each.letter for each in arguments)})"
        self._adapter = Adapter(ADAPT_CALLBACK, address_in(self._target), signature)
        super().__init__(self._adapter.address)


# An entry does not keep its ctypes callback alive, which is the user's duty as ever. It serves whichever callback of
# that type has the address, and libffi reuses addresses, so there are only as many as callbacks were alive at once.
_adapted_callbacks: dict[tuple[int, Any], _Callback] = {}


def _adapted_callback(address: int, function_type: Any) -> _Callback:
    key = (address, function_type)
    if key not in _adapted_callbacks:
        callback = _adapted_callbacks.setdefault(key, _Callback(function_type, function_type(address)))
        _windows_functions.add(callback.value or 0)
    return _adapted_callbacks[key]


def address_for_dll(function: FunctionPointer) -> int | None:
    """The address at which a DLL can call any ctypes function."""
    address = address_in(function)
    if not address or isinstance(function, DllFunction) or _has_windows_convention(address):
        return address
    if function.argtypes is None:
        raise TypeError("a function that a DLL is to call needs argtypes")
    return _adapted_callback(address, ctypes.CFUNCTYPE(function.restype, *function.argtypes)).value
