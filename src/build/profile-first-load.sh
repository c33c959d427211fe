#!/bin/sh
# profile-first-load.sh OUTPUT_FOLDER
# Prints the functions of libdlgraft.so that a plain load, a lookup and a prepared load run, in the order of first call.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
library=$1/lib/libdlgraft.so
# dlgraft maps images in another way where LD_PRELOAD shows valgrind.
cc -shared -fPIC -x c - -o "$work/hide.so" << 'END'
#include <stdlib.h>
#include <string.h>
__attribute__((constructor)) void hide(void) { if (strstr(getenv("LD_PRELOAD"), "vgpreload")) unsetenv("LD_PRELOAD"); }
END

# A compiler numbers the copies of a function that it specialises, gives a constructor two names, and puts a thunk in
# the section of its function.
functions_run() {
  LD_PRELOAD=$library:$work/hide.so valgrind -q --tool=callgrind --demangle=no --ct-verbose=1 --callgrind-out-file=/dev/null \
    "$1/libexec/dlgraft-probe" dlgraft "$2" 0 "$3" "$4" 3>/dev/null 2>&1 \
    | sed -nE 's/^[ .]*> ([_a-z][^(]*)\(.*\[(libdlgraft|\?\?\?).*/\1/p' | sed -E "s/'[0-9]+$//" | grep -xFf "$work/own" \
    | sed -E 's/\..*/.*/; s/([CD])[12]E/\1?E/; s/^_ZThn[0-9]+_/_Z/'
}
nm --defined-only --format=just-symbols "$library" > "$work/own"
prepared_load() {
  functions_run "$1" "$2" "$3" "$work/cache" > /dev/null # this one writes the image
  functions_run "$1" "$2" "$3" "$work/cache"
}
{
  functions_run "$1" libz.so.1 "" ""
  echo END_OF_SMALL_LOAD
  functions_run "$1" libxcb.so.1 "" ""
  prepared_load "$1" libz.so.1 zlibVersion
  for name in libxml2.so.2 libcurl.so.4; do
    functions_run "$1" $name "" ""
    prepared_load "$1" $name ""
  done
} | awk '!seen[$0]++'
