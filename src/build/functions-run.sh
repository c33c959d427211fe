# shellcheck shell=sh
# For the scripts that profile a first load. They set `work`, a folder, and `own_code`, a library with all the
# functions to list.
# Debian's valgrind is a script that sets LD_LIBRARY_PATH, which every search would then try.
valgrind=$(command -v valgrind.bin || command -v valgrind)
nm --defined-only --format=just-symbols "${own_code:?}" > "${work:?}/own"

# dlgraft maps images in another way where LD_PRELOAD shows valgrind. This names no C library, so that it serves any.
cc -shared -nostdlib -fPIC -x c - -o "$work/hide.so" << 'END'
#include <stdlib.h>
#include <string.h>
__attribute__((constructor)) void hide(void) { if (strstr(getenv("LD_PRELOAD"), "vgpreload")) unsetenv("LD_PRELOAD"); }
END

# functions_run PRELOADS PROGRAM...
# A compiler numbers the copies of a function that it specialises, gives a constructor two names, and puts a thunk in
# the section of its function.
functions_run() {
  preloads=$1
  shift
  LD_PRELOAD=$preloads:$work/hide.so "$valgrind" -q --tool=callgrind --demangle=no --ct-verbose=1 \
    --callgrind-out-file=/dev/null "$@" 3>/dev/null 2>&1 \
    | sed -nE 's/^[ .]*> ([_a-z][^(]*)\(.*\[(libdlgraft|\?\?\?).*/\1/p' | sed -E "s/'[0-9]+$//" | grep -xFf "$work/own" \
    | sed -E 's/\..*/.*/; s/([CD])[12]E/\1?E/; s/^_ZThn[0-9]+_/_Z/'
}
