"""dlgraft-static-exports for musl.

The toolchain's libc.so says which names exist. libgcc_s.so.1 has a stand-in too, so that the program and its plugins
share one unwinder, and so that a plugin in Rust or C++ needs no such file.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bridge_rows import bridged_to
from exports_command import run
from shared_libraries import Failure, SharedLibrary, Symbol, imports_of, output_of, read_shared_library
from stand_ins import StandIn, table_source

LIBC = "libc.so"
UNWINDER = "libgcc_s.so.1"
# In a plugin for musl, and then what only one for glibc needs.
NAME_OF_LIBC = re.compile(
    r"lib(c|pthread|rt|m|dl|util|xnet)\..*|ld-musl-.*|ld-linux-.*|lib(anl|BrokenLocale|mvec|nsl|thread_db)\.so\.1|libresolv\.so\.2"
)

# The system loader's own, and what linkers add to a shared library.
NOT_IN_ARCHIVE = re.compile(r"_dl_debug_\w+|_dlstart|__dls\w+|_init|_fini|_end|_edata|__bss_\w+|__end__|_bss_end__")
# Debian's musl lacks these, so the whole table, which must link anywhere, does too.
NOT_EVERYWHERE = {"crypt", "crypt_r", "encrypt", "setkey"}
# dlgraft binds these to their twins without the 64, as musl has done since 1.2.4.
LARGE_FILE_TWIN = re.compile(r"(?P<name>\w+)64(?P<suffix>_r)?")

# What stands for a name. substitutes.cpp has those that start with dlgraft_static_.
SUBSTITUTES = {
    **{name: f"dlgraft_{name}" for name in "dlopen dlsym dlclose dlerror dladdr dlinfo dl_iterate_phdr".split()},
    **{name: f"dlgraft_static_{name}" for name in "statx renameat2 preadv2 pwritev2 posix_getdents".split()},
    **{name: f"dlgraft_static_{name.strip('_')}" for name in ("__register_frame", "__deregister_frame")},
}

# What libgcc_s.so.1 exports, as far as libgcc and LLVM's runtimes both have it.
UNWINDER_FUNCTIONS = """Backtrace DeleteException FindEnclosingFunction Find_FDE ForcedUnwind GetCFA GetDataRelBase
GetGR GetIP GetIPInfo GetLanguageSpecificData GetRegionStart GetTextRelBase RaiseException Resume Resume_or_Rethrow
SetGR SetIP""".split()
HELPERS = """register_frame deregister_frame gcc_personality_v0 clear_cache ashlti3 ashrti3 bswapdi2 bswapsi2 clzdi2
clzti2 cmpti2 ctzdi2 ctzti2 divti3 ffsdi2 ffsti2 lshrti3 modti3 multi3 negti2 paritydi2 parityti2 popcountdi2
popcountti2 ucmpti2 udivmodti4 udivti3 umodti3 divmodti4 fixdfti fixsfti fixunsdfti fixunssfti floattidf floattisf
floatuntidf floatuntisf powidf2 powisf2 divdc3 divsc3 muldc3 mulsc3 addtf3 divtc3 divtf3 eqtf2 extenddftf2 extendsftf2
fixtfdi fixtfsi fixtfti fixunstfdi fixunstfsi fixunstfti floatditf floatsitf floattitf floatunditf floatunsitf
floatuntitf getf2 gttf2 letf2 lttf2 multc3 multf3 netf2 powitf2 subtf3 trunctfdf2 trunctfsf2 unordtf2""".split()
X86_64_HELPERS = "divxc3 mulxc3 powixf2 extendxftf2 trunctfxf2 fixxfti fixunsxfti floattixf floatuntixf".split()


def find_libc(compiler: str) -> Path:
    """By a link, since musl-gcc answers -print-file-name with glibc's, and zig has no such file until it links."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "sample.c")
        source.write_text("int sample(void) { return 0; }\n")
        command = [*shlex.split(compiler), "-O2", "-fPIC", "-shared", "-v", str(source), "-o", f"{folder}/sample.so"]
        for attempt in ([*command, "-Wl,--trace"], command):
            try:
                done = subprocess.run(attempt, capture_output=True, text=True, errors="replace")
            except OSError as error:
                raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
            paths = [Path(path) for path in re.findall(r"[^\s\"(]+/libc\.so\b(?!\.)", done.stdout + done.stderr)]
            if done.returncode == 0 and paths and paths[-1].read_bytes().startswith(b"\x7fELF"):
                return paths[-1]
    raise Failure(f"{compiler} does not link against musl; name the program's compiler with --cc")


def function(name: str) -> Symbol:
    return Symbol(name=name, version="", is_default=True, value=0, size=0, is_function=True)


def without_64(name: str) -> str:
    twin = LARGE_FILE_TWIN.fullmatch(name)
    return twin["name"] + (twin["suffix"] or "") if twin else name


def exports_of_libc(libc: SharedLibrary) -> list[Symbol]:
    exports = {symbol.name: symbol for symbol in libc.exports if not NOT_IN_ARCHIVE.fullmatch(symbol.name)}
    exports |= {name: function(name) for name in SUBSTITUTES if not name.startswith("__")}
    return [symbol for name, symbol in exports.items() if without_64(name) == name or without_64(name) not in exports]


def exports_of_unwinder(libc: Path) -> list[Symbol]:
    helpers = HELPERS + (X86_64_HELPERS if "X86-64" in output_of("readelf", "--file-header", str(libc)) else [])
    return [*(function(f"_Unwind_{name}") for name in UNWINDER_FUNCTIONS), *(function(f"__{name}") for name in helpers)]


def system_folders(is_for_glibc: bool) -> list[str]:
    cpu = os.uname().machine
    listed = Path(f"/etc/ld-musl-{cpu}.path")
    musls = re.split(r"[:\n]", listed.read_text()) if listed.exists() else ["/lib", "/usr/local/lib", "/usr/lib"]
    glibcs = [f"{top}/{folder}" for folder in (f"lib/{cpu}-linux-gnu", "lib64") for top in ("", "/usr")]
    return glibcs + musls if is_for_glibc else musls + glibcs


def generate(arguments: argparse.Namespace) -> str:
    libc = find_libc(arguments.cc)
    libraries = {LIBC: exports_of_libc(read_shared_library(libc)), UNWINDER: exports_of_unwinder(libc)}
    folders = system_folders(any("libc.so.6" in read_shared_library(plugin).needed for plugin in arguments.plugins))
    wanted = set(arguments.symbol) | imports_of(
        arguments.plugins,
        arguments.search,
        lambda name: name == UNWINDER or NAME_OF_LIBC.fullmatch(name) is not None,
        lambda name: next((path for folder in folders if folder and (path := Path(folder, name)).exists()), None),
    )
    wanted |= bridged_to(wanted, "glibc_on_musl")
    # dlgraft itself calls these, for an exception that the program's unwinder has begun.
    wanted |= {without_64(name) for name in wanted} | {f"_Unwind_{name}" for name in UNWINDER_FUNCTIONS}
    is_cut_down = bool(arguments.plugins or arguments.symbol)
    stand_ins = []
    for soname, exports in libraries.items():
        offered = (one for one in exports if (one.name in wanted if is_cut_down else one.name not in NOT_EVERYWHERE))
        stand_ins.append(StandIn(soname, [], {each: SUBSTITUTES.get(each.name, each.name) for each in offered}))
    names = {symbol.name for stand_in in stand_ins for symbol in stand_in.targets}
    if unmet := {name for name in arguments.symbol if name not in names and without_64(name) not in names}:
        raise Failure(f"the static C library cannot offer {', '.join(sorted(unmet))}")
    return table_source(stand_ins, arguments.weak)


if __name__ == "__main__":
    sys.exit(run(generate, "musl-gcc" if shutil.which("musl-gcc") else "cc"))
