"""What the package raises and warns of."""

from __future__ import annotations

import enum
import sys
import warnings


class Status(enum.IntEnum):
    """dlgraft_status, of <dlgraft/status.h>."""

    OK = 0
    INVALID_ARGUMENT = 1
    OUT_OF_MEMORY = 2
    SYSTEM = 3
    FILE_NOT_FOUND = 4
    MISSING_DEPENDENCY = 5
    PERMISSION_DENIED = 6
    BAD_IMAGE = 7
    WRONG_ARCHITECTURE = 8
    UNSUPPORTED = 9
    LIMIT_EXCEEDED = 10
    SYMBOL_NOT_FOUND = 11
    UNRESOLVED_IMPORT = 12
    VERSION_NOT_FOUND = 13
    IMPORT_DENIED = 14
    POLICY_CONFLICT = 15
    STATIC_TLS = 16
    INITIALIZER_FAILED = 17
    EXCEPTION = 18


class Error(Exception):
    """A failure that dlgraft reports. Each subclass is also what ctypes raises in its place."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.message = message
        # A later library may have a status that this package does not know.
        self.status: int = next((known for known in Status if known == status), status)

    def __reduce__(self) -> tuple[type[Error], tuple[str, int]]:
        return type(self), (self.message, self.status)


class LoadError(Error, OSError):
    """A library did not load, or libdlgraft itself is missing."""


class SymbolError(Error, AttributeError):
    """A library has no such symbol."""


class CallError(Error, OSError):
    """A function of a DLL could not be called, or an exception came out of it."""


class DllTypeWarning(RuntimeWarning):
    """A ctypes type may mean something else to the DLL. dlgraft.windows has the types that leave no doubt."""


def warn_of_type(message: str) -> None:
    """Warns at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DllTypeWarning, stacklevel=level)
