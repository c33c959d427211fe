"""Where a DLL differs from an ELF library: the sizes of types, function pointers in memory, and exceptions."""

import ctypes
import gc
import unittest
from ctypes import CFUNCTYPE, POINTER, byref, c_double, c_int, c_long, c_uint32
from typing import Any

import dlgraft
from dlgraft import DllTypeWarning, windows
from support import KINDS_DLL, declare, structure


class WithDll(unittest.TestCase):
    def setUp(self) -> None:
        self.dll = dlgraft.CDLL(KINDS_DLL, namespace=True)


class Longs(WithDll):
    def test_a_negative_ctypes_long_keeps_its_sign_with_a_warning_at_the_callers_line(self) -> None:
        negate = declare(self.dll, "negate", c_long, c_long)
        self.assertEqual(negate(-5), 5)
        with self.assertWarnsRegex(DllTypeWarning, "dlgraft.windows") as caught:
            self.assertEqual(negate(5), -5)
        self.assertEqual(caught.filename, __file__)

    def test_a_ctypes_int64_keeps_its_value_with_a_warning(self) -> None:
        with self.assertWarns(DllTypeWarning):
            self.assertEqual(declare(self.dll, "same64", ctypes.c_int64, ctypes.c_int64)(3 * 10**9), 3 * 10**9)

    def test_an_out_parameter_and_a_callbacks_argument_get_their_sign(self) -> None:
        place = c_long()
        with self.assertWarns(DllTypeWarning):
            self.dll.store_long(byref(place), -7)
        self.assertEqual(place.value, -7)
        with self.assertWarns(DllTypeWarning):
            self.assertEqual(self.dll.apply_to_long(CFUNCTYPE(c_long, c_long)(lambda value: value // -5)), 1)

    def test_a_subclass_gets_its_sign_too(self) -> None:
        status = type("Status", (c_long,), {"_check_retval_": lambda self: f"status {self.value}"})
        with self.assertWarns(DllTypeWarning):
            self.assertEqual(declare(self.dll, "negate", status)(5), "status -5")

    def test_longs_that_cannot_be_repaired_get_a_warning(self) -> None:
        self.assertWarnsRegex(DllTypeWarning, "8 bytes", declare(self.dll, "same_pointer", POINTER(c_long)), None)
        callback = CFUNCTYPE(None, *[c_long] * 5)(print)
        self.assertWarnsRegex(DllTypeWarning, "fifth or later", self.dll.same_pointer, callback)

    def test_an_undeclared_int_fills_its_word_on_the_stack(self) -> None:
        seventh = declare(self.dll, "seventh", windows.c_int64)
        declare(self.dll, "seventh", None)(*[windows.c_int64(-1)] * 7)
        self.assertEqual([seventh(0, 0, 0, 0, 0, 0, value) for value in (0, -1, 5)], [0, -1, 5])

    def test_the_windows_types_leave_no_doubt(self) -> None:
        self.assertEqual(declare(self.dll, "negate", windows.c_long, windows.c_long)(2**30), -(2**30))
        self.assertEqual(declare(self.dll, "same64", windows.c_int64, windows.c_int64)(2**32 - 5), 2**32 - 5)
        record = structure(first=windows.LONG, second=windows.LONG, name=windows.LPCWSTR)(1, 1000)
        record.name = windows.LPCWSTR("aé")
        gc.collect()
        self.assertEqual(self.dll.summarize(byref(record)), 1 - 1000 + ord("é"))
        self.assertEqual(record.name.value, "aé")

    def test_a_structure_or_an_array_of_ctypes_longs_gets_a_warning(self) -> None:
        with self.assertWarnsRegex(DllTypeWarning, "Shape.size takes 8 bytes"):
            self.dll.keep(byref(structure(inner=structure(size=ctypes.c_ulong))()))
        with self.assertWarnsRegex(DllTypeWarning, "takes 8 bytes"):
            self.dll.keep((c_long * 2)())
        with self.assertWarnsRegex(DllTypeWarning, "takes 8 bytes"):
            dlgraft.in_dll(c_long, self.dll, "counter")


class Layouts(WithDll):
    def test_memory_that_a_dll_would_misread_is_refused(self) -> None:
        unary = CFUNCTYPE(c_double, c_double)
        refused: dict[str, Any] = {
            "Shape.name has ctypes.c_wchar,": structure(name=ctypes.c_wchar * 4),
            "the data has ctypes.c_wchar_p": ctypes.c_wchar_p,
            "the data has Linux's": unary,
            "windows.c_longdouble": structure(next=POINTER(structure(real=ctypes.c_longdouble))),
            "Shape.step has Linux's": structure(table=POINTER(structure(step=unary))),
            "Shape.either has Linux's": structure(ctypes.Union, either=unary, number=c_int),
        }
        for message, ctype in refused.items():
            self.assertRaisesRegex(ctypes.ArgumentError, message, self.dll.keep, byref(ctype()))
        self.assertRaisesRegex(TypeError, "Linux's", declare(self.dll, "count", POINTER(structure(step=unary))))
        self.assertEqual(self.dll.count(), 8, "a refused call was made")

    def test_a_structure_may_point_to_its_own_kind(self) -> None:
        node: Any = type("Node", (ctypes.Structure,), {})
        node._fields_ = [("next", POINTER(node))]
        self.assertIsNone(declare(self.dll, "keep", None, POINTER(node))(node()))

    def test_a_derived_structure_passes_as_its_declared_base(self) -> None:
        base = structure(first=c_int, second=c_int)
        derived = structure(base, third=c_int)(1, 2, 3)
        self.assertEqual(declare(self.dll, "reverse_ints2", base, c_int, base, c_double)(0, derived, 0).first, 2)

    def test_a_union_by_value(self) -> None:
        punned = structure(ctypes.Union, real=ctypes.c_float, bits=c_uint32)
        self.assertEqual(declare(self.dll, "bits_of", c_uint32, punned)(punned(real=1)), 0x3F800000)

    def test_utf16_buffers(self) -> None:
        buffer = windows.create_unicode_buffer("a", 5)
        append = declare(self.dll, "append_wide", None, windows.LPWSTR, windows.LPCWSTR)
        append(buffer, "\U0001f600b")
        self.assertEqual(list(buffer), [0x61, 0xD83D, 0xDE00, 0x62, 0])
        self.assertEqual(buffer.value, "a\U0001f600b")
        buffer.value, text = "c", windows.c_wchar_p("old")
        text.value = "de"
        append(ctypes.cast(buffer, windows.LPWSTR), text)
        self.assertEqual(windows.wstring_at(buffer), "cde")
        self.assertEqual(windows.wstring_at(windows.create_unicode_buffer("full", 4)), "full")
        self.assertRaises(ValueError, windows.create_unicode_buffer, "full", 3)


class FunctionPointers(WithDll):
    def test_a_windows_prototype_works_both_ways_in_a_structure(self) -> None:
        unary = windows.CFUNCTYPE(c_double, c_double)
        pipeline = structure(flags=c_int, steps=unary * 2)()
        pipeline.steps[1] = unary(lambda value: -value)
        gc.collect()
        self.dll.fill(byref(pipeline))
        self.dll.keep(byref(pipeline))
        self.assertEqual(declare(self.dll, "run_kept", c_double, c_double)(3), -9)
        self.assertEqual([step(4) for step in pipeline.steps], [16, -4])

    def test_a_dlls_function_in_a_ctypes_prototype_gets_a_warning_and_stays_as_it_is(self) -> None:
        unary = CFUNCTYPE(c_double, c_double)
        pipeline = structure(flags=c_int, steps=unary * 2)()
        pipeline.steps[1] = ctypes.cast(self.dll.square, unary)
        with self.assertWarnsRegex(DllTypeWarning, "windows.CFUNCTYPE"):
            self.dll.fill(byref(pipeline))
        self.dll.keep(byref(pipeline))
        self.assertEqual(declare(self.dll, "run_kept", c_double, c_double)(3), 81)

    def test_a_callback_takes_and_returns_wide_text(self) -> None:
        for text in (ctypes.c_wchar_p, windows.c_wchar_p):
            upper = windows.CFUNCTYPE(text, text)(str.upper)
            self.assertEqual(declare(self.dll, "apply_to_wide", text)(upper), "NAÏVE")
        seen: list[str] = []
        self.dll.apply_to_wide(CFUNCTYPE(ctypes.c_void_p, ctypes.c_wchar_p)(seen.append))
        self.assertEqual(seen, ["naïve"])

    def test_a_null_function_raises(self) -> None:
        self.assertRaisesRegex(dlgraft.CallError, "null", windows.CFUNCTYPE(None)())

    def test_an_export_by_its_ordinal(self) -> None:
        addresses = {ctypes.cast(self.dll[ordinal], ctypes.c_void_p).value for ordinal in range(1, 10)}
        self.assertIn(ctypes.cast(self.dll.apply, ctypes.c_void_p).value, addresses)
        self.assertRaises(dlgraft.SymbolError, lambda: self.dll[9999])


class Failures(WithDll):
    def test_an_exception_from_the_dll_is_raised_and_python_lives_on(self) -> None:
        raise_exception = declare(self.dll, "raise_exception", structure(weight=c_int, value=c_double), c_uint32)
        for _ in range(3):
            with self.assertRaisesRegex(OSError, "(?i)0xe0001234") as caught:
                raise_exception(0xE0001234)
            assert isinstance(caught.exception, dlgraft.CallError)
            self.assertIs(caught.exception.status, dlgraft.Status.EXCEPTION)
        self.assertEqual(self.dll.count(), 8)

    def test_a_fault_is_raised_when_asked_for(self) -> None:
        windows.set_hardware_exceptions(True)
        self.addCleanup(windows.set_hardware_exceptions, False)
        self.assertRaisesRegex(dlgraft.CallError, "(?i)access violation", self.dll.read_at, None)

    def test_the_last_error(self) -> None:
        self.dll.set_last_error(1234)
        self.assertEqual(windows.get_last_error(), 1234)
