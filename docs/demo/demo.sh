#!/bin/sh
# demo.sh FOLDER ARCH: a tour of the command in FOLDER. It ends at the first step that fails.
set -eu
PATH=$(cd "$1" && pwd):$PATH
dll=/usr/x86_64-w64-mingw32/lib/zlib1.dll

heading() { printf '\n==== %s\n' "$*"; }
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

heading "An ELF library, mapped and called without the system loader"
show dlgraft load libz.so.1
show dlgraft call libz.so.1 zlibVersion --returns string
show dlgraft call libz.so.1 crc32 0 hello 5 --returns ulong

heading "The same library as a Windows DLL, without Wine"
if [ ! -e $dll ]; then
  echo "Left out: $dll is missing. Debian has it in libz-mingw-w64."
elif [ "$2" = x86_64 ]; then
  show dlgraft load $dll
  show dlgraft call $dll crc32 0 hello 5 --returns ulong
else
  echo "This DLL is for x64, so this machine can only read it."
  show dlgraft explain $dll --summary
fi

heading "An explanation: how zlib's call reaches malloc"
show dlgraft explain libz.so.1 --follow malloc

heading "A timing, beside glibc's dlopen"
show dlgraft bench libsqlite3.so.0

printf '\nThe command is %s/dlgraft. Start with --help, or read README.md.\n' "$1"
