"""The package as a user gets it: through pip, and with or without the C library."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import IS_EMULATED, KINDS_DLL, OUTPUT, SOURCE

COUNT = f"import dlgraft; print(dlgraft.CDLL({str(KINDS_DLL)!r}).count())"


def run(*words: object, **settings: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONWARNINGS")}
    command, environment = [str(word) for word in words], environment | settings
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout if done.returncode == 0 else f"status {done.returncode}: {done.stdout}"


@unittest.skipIf(IS_EMULATED, "these start other programs, and do not depend on the CPU")
class Install(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.checkout = self.folder / "checkout"
        shutil.copytree(SOURCE / "src/python", self.checkout / "src/python")

    def expect_pip_installs(self, requirement: object) -> None:
        site = self.folder / "site"
        pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", site]
        version = ctypes.CFUNCTYPE(ctypes.c_char_p)(("dlgraft_version", ctypes.CDLL("libdlgraft.so.1")))().decode()
        self.assertIn(f"Successfully installed dlgraft-{version}\n", run(*pip, requirement))
        self.assertTrue((site / "dlgraft/py.typed").exists())
        self.assertEqual(run(sys.executable, "-c", COUNT, PYTHONPATH=str(site)), "8\n")

    def test_from_the_subfolder(self) -> None:
        self.expect_pip_installs(self.checkout / "src/python")

    def test_from_a_git_url(self) -> None:
        git = ["git", "-C", self.checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for words in (["init"], ["add", "."], ["commit", "-m", "Add the package"]):
            self.assertNotRegex(run(*git, *words), "^status")
        self.expect_pip_installs(f"git+file://{self.checkout}#subdirectory=src/python")

    def test_a_library_that_is_missing_or_too_old_is_explained(self) -> None:
        library = self.folder / "libdlgraft.so.1"
        settings = {"PYTHONPATH": str(SOURCE / "src/python"), "LD_LIBRARY_PATH": str(self.folder)}
        # An empty file hides a libdlgraft that this machine may have.
        library.touch()
        self.assertRegex(run(sys.executable, "-c", COUNT, **settings), r"(?s)LoadError: .*make install-lib")
        shutil.copy(OUTPUT / "fixtures/python/libkinds.so", library)
        self.assertRegex(run(sys.executable, "-c", COUNT, **settings), r"(?s)undefined symbol.*0\.2 or later")

    def test_it_works_under_dlgraft_run(self) -> None:
        words = [OUTPUT / "bin/dlgraft", "run", sys.executable, "-c", COUNT]
        self.assertEqual(run(*words, PYTHONPATH=str(SOURCE / "src/python")), "8\n")
