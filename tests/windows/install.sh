#!/bin/sh
# install.sh PREFIX FIXTURES
# Installs the build for Windows, and links a program with it in each way that the packages offer.
set -eu
prefix=$1 fixtures=$2
mingw=x86_64-w64-mingw32
host=tests/windows/consumer/host.c

fail() {
  echo "== Windows install FAILED: $*"
  exit 1
}

rm -rf "$prefix"
${MAKE:-make} install-lib PLATFORM=windows PREFIX="$prefix" DESTDIR= >/dev/null
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" WINEPATH="Z:$fixtures/windows;Z:$fixtures/windows_host"

$mingw-objdump -p "$prefix"/bin/*.dll >"$prefix/tables"
needed=$(sed -n 's/.*DLL Name: //p' "$prefix/tables" | tr '[:upper:]' '[:lower:]' | sort | xargs)
[ "$needed" = 'advapi32.dll kernel32.dll msvcrt.dll' ] || fail "the DLL needs $needed"
# All of the ABI, but for what <dlgraft/dlfcn.h> declares only beside glibc's types.
sed -n 's/^\s*\[ *[0-9]*\] \(dlgraft_\w*\)$/\1/p' "$prefix/tables" | sort >"$prefix/exported"
sed -n 's/^symbol \(\w*\).*/\1/p' tests/shipping/abi.txt | grep -vE '_dl(mopen|addr1?|info|_iterate_phdr)$' | sort |
  diff - "$prefix/exported" || fail 'its exports are not those of the ABI'

# expect STATUS PROGRAM: it has a DLL still loaded at its end, which says when it is told of that.
expect() {
  status=0
  wine "$2" </dev/null >"$2.log" 2>&1 || status=$?
  [ $status -eq "$1" ] || fail "$2 ends with $status: $(cat "$2.log")"
  [ "$1" -eq 12 ] || grep -q 'the process ends' "$2.log" || fail "$2 does not tell its DLL of the end"
}

# link NAME OPTION...
link() {
  program=$prefix/$1.exe
  shift
  # shellcheck disable=SC2046 # the words are flags
  $mingw-gcc-posix -std=c99 -Wall -Wextra -Werror $host $(pkg-config --cflags --libs "$@") $linking -o "$program"
}

linking=
link bin/shared dlgraft && expect 17 "$program"
link with_shared_runtime dlgraft-static
WINEPATH="$WINEPATH;Z:$(dirname "$($mingw-gcc-posix -print-file-name=libstdc++-6.dll)");Z:/usr/$mingw/lib" expect 17 "$program"
linking=-static
link archive --static dlgraft && expect 17 "$program"
link static dlgraft-static && expect 17 "$program"
link elf --static dlgraft-elf && expect 12 "$program"

msvc='clang --target=x86_64-pc-windows-msvc -fms-compatibility -Wall -Wextra -Werror'
$msvc -ffreestanding -I"$prefix/include" -c $host -o "$prefix/msvc.obj"
$msvc -ffreestanding -I"$prefix/include" -x c++ -fsyntax-only $host
# No library of Microsoft's is at hand for the C++ layer, so MinGW's stands in.
library=$(dirname "$($mingw-gcc-posix -print-file-name=libstdc++.a)")/include/c++
$msvc -fgnuc-version=12 -D__declspec=__declspec -std=gnu++17 -fsyntax-only -I"$prefix/include" -isystem "$library" \
  -isystem "$library/$mingw" -isystem /usr/share/mingw-w64/include tests/shipping/consumer/main.cpp
lld-link /nodefaultlib /entry:main /subsystem:console "$prefix/msvc.obj" "$prefix/lib/libdlgraft.dll.a" "/out:$prefix/bin/msvc.exe"
expect 17 "$prefix/bin/msvc.exe"
echo '== Windows install: six programs run'
