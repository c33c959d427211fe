"""Calls to a DLL and back from it. ctypes makes each with Linux's convention, and an adapter passes it on."""

from __future__ import annotations

import atexit
import ctypes
import functools
import weakref
from ctypes import c_void_p
from typing import Any, Callable

from . import _layouts, _pointers, _types, _values
from ._api import ADAPT_CALLBACK, ADAPT_GUARDED_FUNCTION, Adapter, checked, libdlgraft, take_error
from ._errors import CallError, warn_of_type
from ._types import FunctionPointer, Pointer, Scalar, address_in
from ._values import Incoming

# Addresses outside any DLL that are known to have Windows' convention, each for as long as its owner lasts.
_windows_functions: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
# The callbacks that DLLs have been given, by id.
_live_callbacks: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()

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
            raise TypeError("argument must be callable or integer function address; for an export, use library[name]")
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
        if returned.wire_type is not self.restype and hasattr(self.restype, "_check_retval_"):
            result = self.restype._check_retval_(result)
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
    return prototype(ctypes.POINTER(ctypes.c_int), (), uses_errno=False)(address)


def export_at(address: int, library: object, uses_errno: bool) -> FunctionPointer:
    function = DllFunction(address)
    function._uses_errno = uses_errno
    _windows_functions[address] = library
    return function


@functools.cache
def prototype(restype: Any, argtypes: tuple[Any, ...], uses_errno: bool) -> Any:
    """A type of function with Windows' convention."""
    members = {"_flags_": DllFunction._flags_, "_restype_": restype, "_argtypes_": argtypes, "_uses_errno": uses_errno}
    return type("WinFunctionType", (DllFunction,), members)


def dll_prototype_of(function_type: Any) -> Any:
    if issubclass(function_type, DllFunction):
        return function_type
    return prototype(function_type._restype_, tuple(getattr(function_type, "_argtypes_", ())), uses_errno=False)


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
    """An argument's letter in the signature, and what ctypes is to pass."""
    if declared is ctypes.c_longdouble:
        declared = ctypes.c_double
    if isinstance(argument, ctypes.c_longdouble):
        argument = ctypes.c_double(argument.value)
    parameter = argument if declared is None else declared.from_param(argument)
    while hasattr(parameter, "_as_parameter_"):
        parameter = parameter._as_parameter_

    if parameter is None or isinstance(parameter, bytes):
        return "P", parameter
    if isinstance(parameter, int):
        # It is an int, as in ctypes. It fills the word, as it may stand for a size or a null pointer.
        return "q", _types.c_int64(ctypes.c_int(parameter).value)
    if isinstance(parameter, str):
        return "P", _types.c_wchar_p(parameter)
    if isinstance(parameter, _layouts.AGGREGATES):
        ctype = declared if _layouts.is_ctype(declared) and isinstance(parameter, declared) else type(parameter)
        copy = ctype.from_buffer_copy(parameter)
        _share(copy, after_call)
        signature, carrier = _layouts.carrier_of(ctype)
        return signature, carrier.from_buffer(copy)
    if isinstance(parameter, (_pointers.Converted, Scalar)):
        if (letter := _values.letter_of(_pointers.code_of(parameter))) != "P":
            return letter, parameter
    elif not isinstance(parameter, (Pointer, FunctionPointer, ctypes.Array)):
        raise TypeError(f"Don't know how to convert {type(parameter).__name__}; set argtypes")
    return "P", _outgoing_pointer(argument, parameter, after_call)


def _outgoing_pointer(argument: Any, parameter: Any, after_call: AfterCall) -> Any:
    source = parameter._obj if isinstance(parameter, _pointers.Converted) else parameter
    if not _layouts.is_ctype(type(source)) and _pointers.code_of(parameter) == "Z":
        # from_param() has turned a str into wide text. Only the str itself tells of a null character in it.
        text = argument if isinstance(argument, str) else ctypes.wstring_at(_pointers.address_of(parameter))
        return _types.c_wchar_p(text)
    address = _pointers.address_of(parameter)
    if address == 0 or isinstance(source, ctypes.py_object):
        return parameter
    data = _pointers.target_of(parameter, address)
    if isinstance(data, FunctionPointer) and address_in(data) == address:
        return c_void_p(address_for_dll(data))
    if _values.is_wide_buffer(data):
        parameter, copy_back = _values.narrowed_buffer(data, address - ctypes.addressof(data))
        after_call.append(copy_back)
    elif isinstance(data, ctypes.c_long):
        after_call.append(_values.settling(data))
    elif data is not None:
        _share(data, after_call)
    elif isinstance(source, ctypes.c_wchar_p) and _pointers.holds_own_text(source):
        return _values.narrowed_text(source)
    elif isinstance(source, Pointer):
        _layouts.check_shared(type(source), is_argument=True)
    return parameter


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
        _windows_functions[slot.value] = libdlgraft()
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
        # A long that is passed on the stack fills only half of its slot.
        if any(declared in _layouts.LONGS for declared in function_type._argtypes_[4:]):
            warn_of_type(f"a callback's fifth or later argument is wrong if it is a long. {_layouts.LONG_ADVICE}")
        returned = _incoming(restype)
        returns_wide_text = restype is _types.c_wchar_p or getattr(restype, "_type_", None) == "Z"

        def convert_and_call(*values: Any) -> Any:
            converted = (each.convert(value) if each.convert else value for each, value in zip(arguments, values))
            result = function(*converted)
            return address_in(_values.lasting_wide_text(result)) if returns_wide_text else result

        wire_types = (returned.wire_type, *(each.wire_type for each in arguments))
        is_same = wire_types == (restype, *function_type._argtypes_) and not any(each.convert for each in arguments)
        self._target = function if is_same and is_native else ctypes.CFUNCTYPE(*wire_types)(convert_and_call)
        signature = f"{returned.letter}({''.join(each.letter for each in arguments)})"
        self._adapter = Adapter(ADAPT_CALLBACK, address_in(self._target), signature)
        super().__init__(self._adapter.address)
        _live_callbacks[id(self)] = self


@atexit.register
def _keep_callbacks() -> None:
    """A DLL's threads run on while the interpreter frees its objects."""
    for callback in list(_live_callbacks.values()):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))


# An entry does not keep its ctypes callback alive, which is the user's duty as ever. It serves whichever callback of
# that type has the address, and libffi reuses addresses, so there are only as many as callbacks were alive at once.
_adapted_callbacks: dict[tuple[int, Any], _Callback] = {}


def _adapted_callback(address: int, function_type: Any) -> _Callback:
    key = (address, function_type)
    if key not in _adapted_callbacks:
        callback = _adapted_callbacks.setdefault(key, _Callback(function_type, function_type(address)))
        _windows_functions[callback.value or 0] = callback
    return _adapted_callbacks[key]


def address_for_dll(function: FunctionPointer) -> int | None:
    """The address at which a DLL can call any ctypes function."""
    address = address_in(function)
    if not address or isinstance(function, DllFunction) or _has_windows_convention(address):
        return address
    if function.argtypes is None:
        raise TypeError("a function that a DLL is to call needs argtypes")
    _live_callbacks[id(function)] = function
    return _adapted_callback(address, ctypes.CFUNCTYPE(function.restype, *function.argtypes)).value
