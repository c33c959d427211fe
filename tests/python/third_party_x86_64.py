"""SQLite, as Microsoft's compiler has built it."""

import unittest
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_int64, c_void_p, c_wchar_p
from typing import Any

import dlgraft
from support import OUTPUT, declare

ROW, UTF8 = 100, 1


class Sqlite(unittest.TestCase):
    def test_a_query_with_a_function_in_python(self) -> None:
        sqlite = dlgraft.CDLL(OUTPUT.parent / "third-party/msvc/Library/bin/sqlite3.dll")
        value_double = declare(sqlite, "sqlite3_value_double", c_double, c_void_p)
        result_double = declare(sqlite, "sqlite3_result_double", None, c_void_p, c_double)

        def halve(context: int, count: int, values: Any) -> None:
            result_double(context, value_double(values[count - 1]) / 2)

        callback = CFUNCTYPE(None, c_void_p, c_int, POINTER(c_void_p))(halve)
        database, query = c_void_p(), c_void_p()
        self.assertEqual(sqlite.sqlite3_open16(":memory:", byref(database)), 0)
        self.assertEqual(sqlite.sqlite3_create_function(database, b"halve", 1, UTF8, None, callback, None, None), 0)
        text = "select halve(?), 1 << 40, upper('é') || 'x'"
        self.assertEqual(sqlite.sqlite3_prepare16_v2(database, text, -1, byref(query), None), 0)
        self.assertEqual(sqlite.sqlite3_bind_double(query, 1, c_double(2.5)), 0)
        self.assertEqual(sqlite.sqlite3_step(query), ROW)
        columns = {"double": c_double, "int64": c_int64, "text16": c_wchar_p}
        row = [
            declare(sqlite, f"sqlite3_column_{name}", ctype)(query, index)
            for index, (name, ctype) in enumerate(columns.items())
        ]
        self.assertEqual(row, [1.25, 2**40, "éx"])
        self.assertEqual((sqlite.sqlite3_finalize(query), sqlite.sqlite3_close(database)), (0, 0))
        mprintf = declare(sqlite, "sqlite3_mprintf", c_char_p, c_char_p)
        self.assertEqual(mprintf(b"%.2f %d", c_double(1.5), 7), b"1.50 7")
