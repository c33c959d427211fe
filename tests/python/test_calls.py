"""The same calls through ctypes itself, through dlgraft to an ELF library, and through dlgraft to a DLL."""

import ctypes
import gc
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_float, c_int, c_int64, c_uint, c_wchar_p
from typing import Any

import dlgraft
from support import KINDS_DLL, KINDS_SO, declare, structure

Weighted = structure(weight=c_int, value=c_double)
Unary = CFUNCTYPE(c_double, c_double)


class ThroughCtypes(unittest.TestCase):
    """The reference: what the other two classes must do as well."""

    def load(self, **keywords: Any) -> Any:
        return ctypes.CDLL(str(KINDS_SO), **keywords)

    def setUp(self) -> None:
        self.library = self.load()

    def test_without_declarations_ints_and_bytes_pass_and_an_int_returns(self) -> None:
        self.assertIsNone(self.library.is_odd.argtypes)
        self.assertIs(self.library.count.restype, c_int)
        self.assertEqual(self.library.negate(5), -5)
        self.library.skip.restype = c_char_p
        self.assertEqual(self.library.skip(b"hello", 2), b"llo")
        self.assertIsNone(self.library.skip(None, 0))
        self.library.halve.restype = c_float
        self.assertEqual(self.library.halve(c_float(3)), 1.5)
        self.assertRaisesRegex(ctypes.ArgumentError, "argument 1: .*Don't know how", self.library.halve, 3.0)

    def test_an_attribute_is_kept_and_an_item_is_new(self) -> None:
        self.assertIs(self.library.count, self.library.count)
        self.assertIsNot(self.library["count"], self.library["count"])
        self.assertEqual(self.library.count.__name__, "count")
        self.assertFalse(hasattr(self.library, "absent"))

    def test_floats_and_integers_mix_in_registers_and_on_the_stack(self) -> None:
        types = [c_int, c_double, c_float, c_int64, c_double, ctypes.c_byte]
        types += [c_float, ctypes.c_short, c_double, c_int, c_double, c_uint]
        values = [-1, 2.5, 3.25, 2**40, 5.5, -6, 7.75, -8, 9.5, -10, 11.125, 2**32 - 1]
        expected = sum(weight * value for weight, value in enumerate(values, start=1))
        self.assertEqual(declare(self.library, "mix", c_double, *types)(*values), expected)

    def test_narrow_and_wide_scalars(self) -> None:
        self.assertIs(declare(self.library, "is_odd", ctypes.c_bool, ctypes.c_ubyte)(255), True)
        self.assertIs(declare(self.library, "is_odd", ctypes.c_bool, ctypes.c_char)(b"b"), False)
        self.assertEqual(declare(self.library, "triple", ctypes.c_longdouble, ctypes.c_longdouble)(1.5), 4.5)
        for value in (-5, 2**40, -(2**63)):
            self.assertEqual(declare(self.library, "same64", c_int64, c_int64)(value), value)
        self.assertEqual(declare(self.library, "same64", ctypes.c_size_t, ctypes.c_size_t)(2**32 - 5), 2**32 - 5)

    def test_arguments_beyond_argtypes_are_variadic(self) -> None:
        total = declare(self.library, "sum", c_double, c_char_p)
        self.assertEqual(total(b""), 0)
        self.assertEqual(total(b"di", c_double(1.5), -2), -0.5)
        self.assertEqual(total(b"id" * 6, *[1, c_double(0.25)] * 6), 7.5)

    def test_wrong_arguments_raise_before_the_call(self) -> None:
        skip = declare(self.library, "skip", c_char_p, c_char_p, c_int)
        self.assertRaisesRegex(TypeError, r"takes at least 2 arguments \(1 given\)", skip, b"")
        self.assertRaisesRegex(ctypes.ArgumentError, "argument 2: .*TypeError", skip, b"", "one")
        self.assertRaises(TypeError, setattr, skip, "argtypes", [int])

    def test_errcheck_and_a_callable_restype(self) -> None:
        same = declare(self.library, "same64", lambda value: f"<{value}>", c_int64)
        self.assertEqual(same(-3), "<-3>")
        same.errcheck = lambda result, function, arguments: (result, function is same, arguments)
        self.assertEqual(same(4), ("<4>", True, (4,)))
        same.errcheck = lambda result, function, arguments: arguments
        self.assertEqual(same(4), "<4>")
        same.errcheck = lambda *_: 1 / 0
        self.assertRaises(ZeroDivisionError, same, 4)

    def test_from_param_and_as_parameter(self) -> None:
        class Percent:
            @staticmethod
            def from_param(value: float) -> Any:
                return c_double.from_param(value / 100)

        class Three:
            _as_parameter_ = c_double(3)

        self.assertEqual(declare(self.library, "square", c_double, Percent)(50), 0.25)
        self.assertEqual(declare(self.library, "square", c_double)(Three()), 9)

    def test_wide_text(self) -> None:
        skip = declare(self.library, "skip_wide", c_wchar_p, c_wchar_p, c_int)
        self.assertEqual(skip("aé\U0001f600z", 1), "é\U0001f600z")
        self.assertEqual(skip(c_wchar_p("text"), 2), "xt")
        self.assertIsNone(skip(None, 0))
        self.assertEqual(declare(self.library, "next_wide", ctypes.c_wchar, ctypes.c_wchar)("я"), "ѐ")
        for append in (self.library.append_wide, declare(self.library, "append_wide", None, c_wchar_p, c_wchar_p)):
            buffer = ctypes.create_unicode_buffer("é", 8)
            append(buffer, "\U0001f600b")
            self.assertEqual(buffer.value, "é\U0001f600b")

    def test_wide_text_through_casts_and_offsets(self) -> None:
        buffer = ctypes.create_unicode_buffer("\U0001f600b", 4000)
        pointer_types: list[Any] = [c_wchar_p, ctypes.c_void_p, POINTER(ctypes.c_wchar)]
        for ctype in pointer_types:
            self.library.append_wide(ctypes.cast(buffer, ctype), "x" * 1000)
        self.assertEqual(buffer.value, "\U0001f600b" + "x" * 3000)
        self.assertEqual(declare(self.library, "skip_wide", c_wchar_p)(byref(buffer, 4), 0), "b" + "x" * 3000)

    def test_wide_text_that_the_library_keeps_lasts_as_long_as_its_object(self) -> None:
        swap = declare(self.library, "swap_wide", None, c_wchar_p)
        for kept in (c_wchar_p("kept"), ctypes.create_unicode_buffer("kept")):
            swap(kept)
            self.library.skip_wide("gone", 0)  # would reuse the memory of a passing copy
            self.assertEqual(declare(self.library, "swap_wide", c_wchar_p)(None), "kept")

    def test_a_subclass_of_a_text_type_returns_the_pointer(self) -> None:
        text = declare(self.library, "same_pointer", type("Owned", (c_wchar_p,), {}), ctypes.c_void_p)(0x1234)
        self.assertEqual(declare(self.library, "same_pointer", ctypes.c_void_p, ctypes.c_void_p)(text), 0x1234)

    def test_narrow_text_and_objects_pass_as_the_pointers_that_they_are(self) -> None:
        same = declare(self.library, "same_pointer", ctypes.c_void_p, ctypes.c_void_p)
        buffer = ctypes.create_string_buffer(b"hello")
        self.assertEqual(same(ctypes.cast(buffer, c_char_p)), ctypes.addressof(buffer))
        self.assertEqual(declare(self.library, "same_pointer", ctypes.c_void_p, ctypes.py_object)(buffer), id(buffer))
        self.assertEqual(declare(self.library, "same_pointer", ctypes.c_void_p, ctypes.py_object)(self), id(self))

    def test_structures_of_every_size_by_value(self) -> None:
        types = dict(bytes=ctypes.c_uint8, shorts=ctypes.c_int16, ints=c_int, floats=c_float, doubles=c_double)
        counts = dict(bytes=(1, 3, 20), shorts=(2,), ints=(2, 3, 100), floats=(1, 2, 3, 5), doubles=(1, 2, 4))
        for kind, count in ((kind, count) for kind in types for count in counts[kind]):
            with self.subTest(f"{kind}{count}"):
                shape = structure(**{f"member{index}": types[kind] for index in range(count)})
                reverse = declare(self.library, f"reverse_{kind}{count}", shape, c_int, shape, c_double)
                result = reverse(10, shape(*range(1, count + 1)), 20)
                self.assertIs(type(result), shape)
                members = [getattr(result, name) for name, _ in shape._fields_]
                self.assertEqual(members, [count + 30, *range(count - 1, 0, -1)])

    def test_a_mixed_structure_by_value_and_by_reference(self) -> None:
        scaled = declare(self.library, "scale", Weighted, Weighted, c_double)(Weighted(1, 1.5), 3)
        self.assertEqual((scaled.weight, scaled.value), (2, 4.5))
        scale_in_place = declare(self.library, "scale_in_place", None, POINTER(Weighted), c_double)
        for reference in (scaled, byref(scaled), ctypes.pointer(scaled)):
            self.assertIsNone(scale_in_place(reference, 2))
        self.assertEqual((scaled.weight, scaled.value), (5, 36))

    def test_a_callback_gets_each_kind_of_argument(self) -> None:
        formula = CFUNCTYPE(c_double, c_int, c_double, c_float, c_int64, c_double, c_char_p)
        seen = []

        def note(*arguments: Any) -> float:
            seen.append(arguments)
            return 0.125

        self.assertEqual(declare(self.library, "apply", c_double, formula)(formula(note)), 0.125)
        self.assertEqual(declare(self.library, "apply", c_double, ctypes.c_void_p)(formula(note)), 0.125)
        self.assertEqual(seen, [(-1, 2.5, 3.25, 2**40, 5.5, b"six")] * 2)
        self.assertEqual(declare(self.library, "apply", c_double, formula)(formula(0)), -1)

    def test_a_callback_gets_a_structure(self) -> None:
        callback = CFUNCTYPE(c_double, Weighted)(lambda weighted: weighted.weight * weighted.value)
        self.assertEqual(declare(self.library, "apply_to_weighted", c_double)(callback), 4.5)

    def test_callbacks_that_come_and_go_are_not_confused(self) -> None:
        twice = declare(self.library, "twice", c_double, Unary, c_double)
        for step in range(20):
            self.assertEqual(twice(Unary(lambda value: value + step), 0.5), 0.5 + 2 * step)

    def test_function_pointers_come_from_the_library_and_go_back(self) -> None:
        square = declare(self.library, "get_square", Unary)()
        self.assertEqual(square(3), 9)
        twice = declare(self.library, "twice", c_double)
        self.assertEqual(twice(square, c_double(3)), 81)
        self.assertEqual(twice(self.library.square, c_double(2)), 16)
        self.assertEqual(twice(declare(ctypes.CDLL("libm.so.6"), "sqrt", c_double, c_double), c_double(81)), 3)
        user = CFUNCTYPE(c_double, Unary)(lambda function: function(5))
        self.assertEqual(declare(self.library, "offer_square", c_double)(user), 25)

    def test_callbacks_in_a_structure_that_the_library_keeps(self) -> None:
        pipeline = structure(flags=c_int, steps=Unary * 2)()
        pipeline.steps[0], pipeline.steps[1] = Unary(lambda value: value + 1), Unary(lambda value: value * 10)
        for _ in range(2):
            self.library.keep(byref(pipeline))
            gc.collect()
            self.assertEqual(declare(self.library, "run_kept", c_double, c_double)(0.5), 15)

    def test_callbacks_behind_casts_wrappers_and_arrays(self) -> None:
        double, shape = Unary(lambda value: value * 2), structure(flags=c_int, steps=Unary * 2)
        twice = declare(self.library, "twice", c_double, ctypes.c_void_p, c_double)
        for form in (ctypes.cast(double, ctypes.c_void_p), type("Wrapper", (), {"_as_parameter_": double})()):
            self.assertEqual((twice(form, 1), double(4)), (4, 8))
        forms: list[Any] = [lambda array: byref(array[0]), lambda array: ctypes.cast(array, ctypes.c_void_p)]
        for make_pointer in forms:
            array = (shape * 2)(shape(), shape(0, (double, double)))
            self.assertEqual(declare(self.library, "run_last", c_double)(make_pointer(array), 2), 2)
        by_value = shape(0, (double, double))
        self.assertEqual((declare(self.library, "run_copy", c_double, shape)(by_value), by_value.steps[0](4)), (2, 8))

    def test_any_thread_calls_and_is_called_back(self) -> None:
        twice, callback, results = declare(self.library, "twice", c_double, Unary, c_double), Unary(abs), []
        threads = [threading.Thread(target=lambda: results.append(twice(callback, -2))) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(results, [2] * 4)

    def test_use_errno(self) -> None:
        set_errno = self.load(use_errno=True).set_errno
        ctypes.set_errno(2)
        with ThreadPoolExecutor() as pool:
            self.assertEqual(pool.submit(lambda: (set_errno(5), ctypes.get_errno())).result(), (0, 5))
        self.assertEqual((set_errno(13), ctypes.get_errno()), (2, 13))


class ToElf(ThroughCtypes):
    def load(self, **keywords: Any) -> Any:
        return dlgraft.CDLL(KINDS_SO, namespace=True, **keywords)


class ToDll(ThroughCtypes):
    def load(self, **keywords: Any) -> Any:
        return dlgraft.CDLL(KINDS_DLL, namespace=True, **keywords)
