#!/bin/sh
# demo.sh FOLDER ARCH: a tour of the build in FOLDER. It ends at the first step that fails.
set -eu
built=$(cd "$1" && pwd)
docs=$(cd "$(dirname "$0")/.." && pwd)
PATH=$built/bin:$PATH
export PKG_CONFIG_PATH="$built/stage/lib/pkgconfig"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$docs/demo/collatz.c" "$docs"/examples/embedded.c "$docs"/examples/greeter.* "$work"
cd "$work"
dll=/usr/x86_64-w64-mingw32/lib/zlib1.dll

heading() { printf '\n==== %s\n' "$*"; }
show() {
  printf '\n$ %s\n' "$*"
  sh -c "$*"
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

heading "An object file, run with no linker"
show cc -c collatz.c
show dlgraft call ./collatz.o collatz_steps 27 --returns int

heading "A static program, which loads a plugin from inside itself"
show cc -shared -fPIC -DVERSION=2 greeter.c -o libgreeter.so
show "cc -static -DPLUGIN='\"libgreeter.so\"' embedded.c \$(pkg-config --cflags --libs dlgraft-static) -o embedded"
show "rm libgreeter.so && ./embedded"

heading "An explanation: how zlib's call reaches malloc"
show dlgraft explain libz.so.1 --follow malloc

heading "A timing, beside glibc's dlopen"
show dlgraft bench libsqlite3.so.0

printf '\nThe command is %s/bin/dlgraft. Start with --help, or read README.md.\n' "$1"
