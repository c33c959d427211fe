#!/bin/sh
# profile-first-load.sh OUTPUT_FOLDER
# Prints the functions that a first load runs: a small library's in the order of first call, then what most others
# add, then a prepared load's, and the rest.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
probe=$1/libexec/dlgraft-probe
library=$1/lib/libdlgraft.so
preload=$1/lib/dlgraft/libdlgraft-preload.so
# Debian's valgrind is a script that sets LD_LIBRARY_PATH, which every search would then try.
valgrind=$(command -v valgrind.bin || command -v valgrind)
nm --defined-only --format=just-symbols "$preload" > "$work/own"

# dlgraft maps images in another way where LD_PRELOAD shows valgrind.
cc -shared -fPIC -x c - -o "$work/hide.so" << 'END'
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
plain_load() {
  functions_run "$library" "$probe" dlgraft "$1" 0 "${2-}" ""
}
prepared_load() {
  functions_run "$library" "$probe" dlgraft "$1" 0 "" "$work/cache" > /dev/null # this one writes the image
  functions_run "$library" "$probe" dlgraft "$1" 0 "" "$work/cache"
}
# What more than $1 percent of a sample of the system's libraries need, the commonest first.
common_functions() {
  [ -f "$work/counts" ] || for name in $(/sbin/ldconfig -p | awk '$1 ~ /\.so\./ && NR % 16 == 0 { print $1 }'); do
    plain_load "$name" | sort -u
  done | sort | uniq -c | sort -k1,1nr -k2 > "$work/counts"
  awk -v percent="$1" 'NR == 1 { all = $1 } $1 * 100 > all * percent { print $2 }' "$work/counts"
}
{
  functions_run "$preload" true
  plain_load libz.so.1
  echo END_OF_SMALL_LOAD
  plain_load "$(realpath "$(cc -print-file-name=libz.so.1)")" zlibVersion
  common_functions 50
  echo START_OF_PREPARED_LOAD
  prepared_load libz.so.1
  echo END_OF_PREPARED_LOAD
  common_functions 25 # for what room is left in the second block
  prepared_load libxml2.so.2
  prepared_load libcurl.so.4
  common_functions 0
  functions_run "$preload:$library" "$probe" glibc libz.so.1 0 zlibVersion ""
} | awk '!seen[$0]++'
