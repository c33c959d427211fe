"""The GLib inside libvips, a DLL for ARM64."""

import os
import unittest
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p

import dlgraft
from dlgraft import windows
from support import OUTPUT, declare, structure


class Glib(unittest.TestCase):
    def test_floats_a_structure_and_a_callback(self) -> None:
        glib = dlgraft.CDLL(OUTPUT.parent / "third-party/vips/libvips-42.dll", os.RTLD_NODELETE)
        self.assertEqual(declare(glib, "g_ascii_strtod", c_double, c_char_p, c_void_p)(b"2.5e2", None), 250)
        self.assertEqual(declare(glib, "g_strdup_printf", c_char_p, c_char_p)(b"%.2f %d", c_double(1.5), 7), b"1.50 7")

        string = structure(text=c_char_p, length=windows.c_size_t, room=windows.c_size_t)
        made = declare(glib, "g_string_new", POINTER(string), c_char_p)(b"hello").contents
        self.assertEqual((made.text, made.length), (b"hello", 5))

        numbers = (c_double * 4)(2.5, -1, 7, 0.5)
        comparison = CFUNCTYPE(c_int, POINTER(c_double), POINTER(c_double), c_void_p)
        compare = comparison(lambda a, b, _: (a[0] > b[0]) - (a[0] < b[0]))
        glib.g_qsort_with_data(numbers, len(numbers), c_size_t(8), compare, None)
        self.assertEqual(list(numbers), [-1, 0.5, 2.5, 7])
