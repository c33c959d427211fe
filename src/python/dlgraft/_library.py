"""Loading: CDLL, its options and its namespaces."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Mapping
from typing import Any, Callable, Union

from . import _calls, _layouts
from ._api import FORMAT_PE, Owned, checked, libdlgraft
from ._errors import LoadError, Status, SymbolError
from ._types import FunctionPointer, address_in

Path = Union[str, "os.PathLike[str]"]
Image = Union[bytes, bytearray, memoryview]

# A library can outlive its CDLL, when another depends on it, and so must what its imports are bound to.
_defined_symbols: dict[int, object] = {}


class Namespace(Owned):
    """Libraries that share only the C and C++ runtimes with Python and with other namespaces."""

    def __init__(self) -> None:
        super().__init__(libdlgraft().dlgraft_namespace_new(), libdlgraft().dlgraft_namespace_free)


class _ElfFunction(FunctionPointer):
    _flags_ = ctypes.CDLL._func_flags_
    _restype_ = ctypes.c_int

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "restype" and isinstance(value, type) and issubclass(value, FunctionPointer):
            # ctypes makes the result, so its class is what keeps the library loaded.
            keys = ("_flags_", "_restype_", "_argtypes_")
            members = {key: getattr(value, key) for key in keys if hasattr(value, key)}
            value = type(value.__name__, (value,), {**members, "_library": self._library})
        super().__setattr__(name, value)


class _ElfFunctionWithErrno(_ElfFunction):
    _flags_ = ctypes.CFUNCTYPE(None, use_errno=True)._flags_  # type: ignore[attr-defined]
    _restype_ = ctypes.c_int


def _c_string(text: Path | bytes) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def _c_strings(texts: Path | Iterable[Path]) -> list[bytes]:
    return [_c_string(text) for text in ([texts] if isinstance(texts, (str, os.PathLike)) else texts)]


def _plain_address(value: Any) -> int | None:
    if isinstance(value, int):
        return value
    if not _layouts.is_ctype(type(value)):
        raise TypeError(f"a symbol must be an address, a ctypes function or a ctypes object, and not {value!r}")
    return address_in(value) if isinstance(value, FunctionPointer) else ctypes.addressof(value)


def _load(source: Path | Image, image_name: str, options: Owned) -> Owned:
    api = libdlgraft()
    if isinstance(source, (bytes, bytearray, memoryview)):
        image = bytes(source)
        if b"\0" not in image:
            raise LoadError(f"{image_name}: these bytes are no library; give a path as a str", Status.BAD_IMAGE)
        pointer = checked(LoadError, api.dlgraft_load_memory, image, len(image), _c_string(image_name), options)
    else:
        pointer = checked(LoadError, api.dlgraft_load_library, _c_string(source), options)
    return Owned(pointer, api.dlgraft_free_library)


def _is_dll(library: Owned) -> bool:
    return bool(libdlgraft().dlgraft_library_format(library) == FORMAT_PE)


def _define(symbols: Mapping[str, Any], options: Owned, load: Callable[[], Owned]) -> None:
    api = libdlgraft()
    for name, value in symbols.items():
        api.dlgraft_options_define_symbol(options, _c_string(name), _plain_address(value))
        _defined_symbols[id(value)] = value
    if functions := {name: value for name, value in symbols.items() if isinstance(value, FunctionPointer)}:
        # A function's convention depends on the library's format, which a load that runs no code tells.
        api.dlgraft_options_set_run_code(options, False)
        is_for_dll = _is_dll(load())
        api.dlgraft_options_set_run_code(options, True)
        for name, function in functions.items():
            if is_for_dll:
                api.dlgraft_options_define_symbol(options, _c_string(name), _calls.address_for_dll(function))
            elif isinstance(function, _calls.DllFunction):
                raise TypeError(
                    "an ELF library cannot call a function with Windows' convention; wrap it in a ctypes.CFUNCTYPE"
                )


class CDLL:
    """A loaded ELF library, Windows DLL, object file or static archive. Its functions are attributes, as in ctypes.

    The library is unloaded when neither this object nor any of its functions is left.

    name            a path, a name to search for, or the bytes of an image
    mode            os.RTLD_GLOBAL offers its symbols to later loads. That and os.RTLD_NODELETE keep it loaded for good
    use_errno       makes ctypes.get_errno() give the errno of the last call
    use_last_error  has no effect: dlgraft.windows.get_last_error() always works
    namespace       a Namespace, or True for a new one
    search_paths    folders to search first, for the library and for its dependencies
    symbols         definitions that come before all others: ctypes functions, ctypes objects or addresses, by name
    allow           patterns such as "str*". With this, only those of the host's symbols bind
    cache_dir       a folder for prepared images, which make later loads faster
    provide         libraries that it needs, and for which `symbols` stands in
    need            shared libraries that an object file or a static archive needs
    bridge          takes a library that was built for musl, or for a newer glibc
    memfd           maps copied images from a memfd, as a process without writable code needs
    image_name      what errors, and later loads, call an image that is given as bytes
    """

    def __init__(
        self,
        name: Path | Image,
        mode: int = ctypes.DEFAULT_MODE,
        *,
        use_errno: bool = False,
        use_last_error: bool = False,
        namespace: Namespace | bool | None = None,
        search_paths: Path | Iterable[Path] = (),
        symbols: Mapping[str, Any] | None = None,
        allow: str | Iterable[str] | None = None,
        cache_dir: Path | None = None,
        provide: str | Iterable[str] = (),
        need: str | Iterable[str] = (),
        bridge: bool = False,
        memfd: bool = False,
        image_name: str = "<bytes>",
    ) -> None:
        if name is None:
            raise TypeError("dlgraft.CDLL needs a library; for Python's own symbols, use ctypes.CDLL(None)")
        if not isinstance(namespace, (Namespace, bool, type(None))):
            raise TypeError(f"namespace must be a dlgraft.Namespace or True, and not {namespace!r}")
        api = libdlgraft()
        # A call on the options that fails makes the load fail, with the reason.
        options = Owned(api.dlgraft_options_new(), api.dlgraft_options_free)
        api.dlgraft_options_set_namespace(options, Namespace() if namespace is True else namespace or None)
        for folder in _c_strings(search_paths):
            api.dlgraft_options_add_search_path(options, folder)
        if allow is not None:
            api.dlgraft_options_restrict_imports(options)
            for pattern in _c_strings(allow):
                api.dlgraft_options_allow_import(options, pattern)
        for soname in _c_strings(provide):
            api.dlgraft_options_provide_library(options, soname)
        for soname in _c_strings(need):
            api.dlgraft_options_need_library(options, soname)
        api.dlgraft_options_set_bridge(options, bridge)
        api.dlgraft_options_set_use_memfd(options, memfd)
        if symbols:
            _define(symbols, options, lambda: _load(name, image_name, options))
        if cache_dir is not None:
            api.dlgraft_options_set_cache_dir(options, _c_string(cache_dir))

        self._library = _load(name, image_name, options)
        self._name = image_name if isinstance(name, (bytes, bytearray, memoryview)) else os.fspath(name)
        self._is_dll = _is_dll(self._library)
        self._uses_errno = use_errno
        if mode & os.RTLD_GLOBAL:
            api.dlgraft_promote_library(self._library)
        # Whoever asks for RTLD_GLOBAL seldom keeps the result.
        if mode & (os.RTLD_GLOBAL | os.RTLD_NODELETE):
            api.dlgraft_keep_library(self._library)

    def __repr__(self) -> str:
        return f"<dlgraft.CDLL {self._name!r} at {id(self):#x}>"

    def __getattr__(self, name: str) -> Any:
        if name == "_handle":
            raise AttributeError(
                "ctypes would give this library's handle to the system loader, which does not know it. For a variable, "
                "use dlgraft.in_dll(type, library, name); for a function, library[name]"
            )
        if name == "_library" or (name.startswith("__") and name.endswith("__")):
            raise AttributeError(name)
        function = self[name]
        setattr(self, name, function)
        return function

    def __getitem__(self, name_or_ordinal: str | bytes | int) -> Any:
        address = self._address_of(name_or_ordinal)
        if self._is_dll:
            function = _calls.export_at(address, self._library, self._uses_errno)
        else:
            function = (_ElfFunctionWithErrno if self._uses_errno else _ElfFunction)(address)
        function._library = self._library
        if not isinstance(name_or_ordinal, int):
            function.__name__ = name_or_ordinal
        return function

    def _address_of(self, name_or_ordinal: str | bytes | int) -> int:
        name = _c_string(f"#{name_or_ordinal}" if isinstance(name_or_ordinal, int) else name_or_ordinal)
        return checked(SymbolError, libdlgraft().dlgraft_get_symbol, self._library, name) or 0


def in_dll(ctype: Any, library: CDLL, name: str) -> Any:
    """A variable that the library exports, in place of ctype.in_dll(library, name). It keeps the library loaded."""
    if library._is_dll:
        if issubclass(ctype, FunctionPointer):
            ctype = _calls.dll_prototype_of(ctype)
        _layouts.check_shared(ctype, is_argument=False)
    variable = ctype.from_address(library._address_of(name))
    variable._library = library._library
    return variable
