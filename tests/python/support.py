"""Where the fixtures are, and short ways to declare what they export."""

import ctypes
import os
import platform
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
OUTPUT = Path(os.environ["DLGRAFT_OUTPUT_DIR"])
KINDS_SO = OUTPUT / "fixtures/python/libkinds.so"
KINDS_DLL = OUTPUT / "fixtures/windows/python_kinds.dll"
IMPORTER_SO = OUTPUT / "fixtures/python/libimporter.so"
IMPORTER_DLL = OUTPUT / "fixtures/windows/python_importer.dll"
IS_X86_64 = platform.machine() == "x86_64"
IS_EMULATED = "PYTHONHOME" in os.environ


def declare(library: Any, name: str, restype: Any, *argtypes: Any) -> Any:
    function = library[name]
    function.restype, function.argtypes = restype, argtypes
    return function


def structure(base: Any = ctypes.Structure, **fields: Any) -> Any:
    return type("Shape", (base,), {"_fields_": list(fields.items())})


def is_mapped(address: int) -> bool:
    ranges = (line.split()[0].split("-") for line in Path("/proc/self/maps").read_text().splitlines())
    return any(int(start, 16) <= address < int(end, 16) for start, end in ranges)
