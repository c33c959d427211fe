"""CDLL's sources, keywords, errors and lifetimes, for both formats."""

import ctypes
import gc
import os
import pickle
import re
import shutil
import tempfile
import unittest
from ctypes import CFUNCTYPE, c_double, c_int
from pathlib import Path
from typing import Any

import dlgraft
from dlgraft import Status
from support import IMPORTER_DLL, IMPORTER_SO, KINDS_DLL, KINDS_SO, OUTPUT, SOURCE, declare, is_mapped


class Elf(unittest.TestCase):
    kinds, importer = KINDS_SO, IMPORTER_SO

    def failure_of(self, *arguments: Any, **keywords: Any) -> dlgraft.LoadError:
        with self.assertRaises(OSError) as caught:
            dlgraft.CDLL(*arguments, **keywords)
        assert isinstance(caught.exception, dlgraft.LoadError)
        return caught.exception

    def folder(self) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def test_a_path_is_one_library_and_bytes_are_a_new_one_each_time(self) -> None:
        space, image = dlgraft.Namespace(), self.kinds.read_bytes()
        sources: list[Any] = [self.kinds, str(self.kinds), image, bytearray(image), memoryview(image)]
        libraries = [dlgraft.CDLL(source, namespace=space) for source in sources]
        self.assertEqual([library.count() for library in libraries], [8, 9, 8, 8, 8])

    def test_namespaces_keep_copies_apart(self) -> None:
        libraries = [dlgraft.CDLL(self.kinds, namespace=space) for space in (None, True, True, None)]
        self.assertEqual([library.count() for library in libraries], [8, 8, 8, 9])

    def test_search_paths(self) -> None:
        self.assertIs(self.failure_of(self.kinds.name, namespace=True).status, Status.FILE_NOT_FOUND)
        forms: list[Any] = [self.kinds.parent, str(self.kinds.parent), [self.folder(), self.kinds.parent]]
        for paths in forms:
            self.assertEqual(dlgraft.CDLL(self.kinds.name, namespace=True, search_paths=paths).count(), 8)

    def test_defined_symbols_outlive_the_callers_references(self) -> None:
        sources: list[Any] = [self.importer, self.importer.read_bytes()]
        for source in sources:
            host_blend = CFUNCTYPE(c_double, c_int, c_double)(lambda weight, value: weight * value)
            library = dlgraft.CDLL(source, namespace=True, symbols=dict(host_blend=host_blend, host_offset=c_int(100)))
            del host_blend
            gc.collect()
            self.assertEqual(declare(library, "blend", c_double, c_double)(1.5), 104.5)
        self.assertRaisesRegex(TypeError, "ctypes function", dlgraft.CDLL, self.importer, symbols={"host_blend": abs})

    def test_an_allow_list(self) -> None:
        for allowed in ([], ["str*"]):
            failure = self.failure_of(self.kinds, namespace=True, allow=allowed)
            self.assertIs(failure.status, Status.IMPORT_DENIED)
            self.assertIn("errno", failure.message)
        self.assertEqual(dlgraft.CDLL(self.kinds, namespace=True, allow="*").count(), 8)

    def test_errors_have_a_status_and_a_message(self) -> None:
        failure = self.failure_of(self.kinds.read_bytes()[:200], image_name="cut short")
        self.assertIs(failure.status, Status.BAD_IMAGE)
        self.assertRegex(str(failure), "^cut short: .")
        self.assertEqual(vars(pickle.loads(pickle.dumps(failure))), vars(failure))
        with self.assertRaisesRegex(dlgraft.SymbolError, "absent") as caught:
            dlgraft.CDLL(self.kinds).absent
        self.assertIs(caught.exception.status, Status.SYMBOL_NOT_FOUND)
        self.assertRaises(ValueError, dlgraft.CDLL, f"{self.kinds}\0.txt")

    def test_a_function_or_a_variable_keeps_its_library_and_the_last_one_unloads_it(self) -> None:
        gc.disable()
        self.addCleanup(gc.enable)
        library = dlgraft.CDLL(self.kinds.read_bytes())
        count, counter = library.count, dlgraft.in_dll(c_int, library, "counter")
        address = ctypes.addressof(counter)
        del library
        self.assertEqual(count(), 8)
        del count
        self.assertEqual(counter.value, 8)
        self.assertTrue(is_mapped(address))
        del counter
        self.assertFalse(is_mapped(address))

    def test_a_function_that_a_function_returned_keeps_it_too(self) -> None:
        square = declare(dlgraft.CDLL(self.kinds.read_bytes()), "get_square", CFUNCTYPE(c_double, c_double))()
        gc.collect()
        self.assertEqual(square(3), 9)

    def test_nodelete_keeps_it(self) -> None:
        space = dlgraft.Namespace()
        self.assertEqual(dlgraft.CDLL(self.kinds, os.RTLD_NODELETE, namespace=space).count(), 8)
        self.assertEqual(dlgraft.CDLL(self.kinds, namespace=space).count(), 9)

    def test_ctypes_is_never_given_the_handle(self) -> None:
        self.assertRaisesRegex(AttributeError, "dlgraft.in_dll", c_int.in_dll, dlgraft.CDLL(self.kinds), "counter")


class Dll(Elf):
    kinds, importer = KINDS_DLL, IMPORTER_DLL

    def test_a_cache_gets_a_prepared_image(self) -> None:
        cache, copy = self.folder(), shutil.copy2(self.kinds, self.folder())
        for _ in range(2):
            self.assertEqual(dlgraft.CDLL(copy, namespace=True, cache_dir=cache).count(), 8)
        self.assertTrue(list(cache.iterdir()))


class Package(unittest.TestCase):
    def test_global_offers_symbols_to_later_loads(self) -> None:
        space = dlgraft.Namespace()
        dlgraft.CDLL(KINDS_SO, os.RTLD_GLOBAL, namespace=space).count()
        later = dlgraft.CDLL(KINDS_SO.read_bytes(), namespace=space)
        self.assertEqual(later.count(), 9)

    def test_mistakes_are_named(self) -> None:
        self.assertRaisesRegex(dlgraft.LoadError, "give a path as a str", dlgraft.CDLL, b"libz.so.1")
        symbols = {"host_blend": dlgraft.CDLL(KINDS_DLL, namespace=True).square, "host_offset": c_int()}
        self.assertRaisesRegex(TypeError, "Windows' convention", dlgraft.CDLL, IMPORTER_SO, symbols=symbols)

    def test_an_object_file(self) -> None:
        self.assertEqual(dlgraft.CDLL(OUTPUT / "fixtures/python/kinds.o", namespace=True).count(), 8)

    def test_the_statuses_are_those_of_the_header(self) -> None:
        listed = re.findall(r"DLGRAFT_(?:ERROR_)?(\w+) = (\d+)", (SOURCE / "include/dlgraft/status.h").read_text())
        self.assertEqual([(status.name, str(status.value)) for status in Status], listed)
