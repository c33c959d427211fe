#!/bin/sh
# install.sh VERSION SOURCE: installs into a temporary prefix, uses that as a user would, and uninstalls.
# SOURCE is a built tree; or an archive or a .git folder, whose tree is deleted while the prefix is in use.
set -eu
version=$1
source=$2
title=install
. tests/shipping/checks.sh
prefix=$work/prefix
case $source in
  *.tar.gz | */.git) tree=$work/dlgraft-$version ;;
  *) tree=$source ;;
esac
crc_of_hello=907060870

make_in_tree() {
  case $source in
    *.tar.gz) tar -xzf "$source" -C "$work" ;;
    */.git) git clone --quiet "$source" "$tree" ;;
  esac
  # shellcheck disable=SC2086 # MAKE comes with its options
  quietly $MAKE -C "$tree" "$1" PREFIX="$prefix" DESTDIR=
  [ "$tree" = "$source" ] || rm -rf "$tree"
}

check_files() {
  for file in bin/dlgraft include/dlgraft/dlgraft.h lib/libdlgraft.so lib/libdlgraft.a lib/pkgconfig/dlgraft-static.pc \
    share/man/man1/dlgraft.1 share/bash-completion/completions/dlgraft; do
    [ -s "$prefix/$file" ] || fail "$file is not installed"
  done
  if grep -rIF "$tree/" "$prefix" || find "$prefix" -lname '/*' | grep . ||
    find "$prefix" -type f -exec readelf -d {} + 2>/dev/null | grep -E '\((RPATH|RUNPATH)\)'; then
    fail "an installed file leads out of the prefix"
  fi
}

# A subshell, so that the consumers get nothing of the make that runs this.
use_prefix() (
  unset MAKEFLAGS MFLAGS MAKELEVEL LD_LIBRARY_PATH
  export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
  cd "$work"

  prints "$version" pkg-config --modversion dlgraft
  # shellcheck disable=SC2046 # one word a flag
  quietly cc consumer/main.c $(pkg-config --cflags --libs dlgraft) -Wl,-rpath,"$prefix/lib" -o by-pkg-config
  prints $crc_of_hello ./by-pkg-config

  quietly cmake -S consumer -B by-cmake -DCMAKE_PREFIX_PATH="$prefix" -DWANTED_VERSION="$version"
  quietly cmake --build by-cmake
  prints $crc_of_hello by-cmake/consumer

  prints $crc_of_hello python3 consumer/main.py "$prefix/lib/libdlgraft.so"

  prints "$version" "$prefix/bin/dlgraft" --version
  prints $crc_of_hello "$prefix/bin/dlgraft" call libz.so.1 crc32 0 hello 5 --returns ulong
  echo 'int answer(void) { return 42; }' >plugin.c
  quietly cc -shared -fPIC plugin.c -o plugin.so
  prints 'plugin.so (1 mapped)' "$prefix/bin/dlgraft" run --report -- \
    python3 -c 'import ctypes; assert ctypes.CDLL("./plugin.so").answer() == 42'
  prints 'in 0 loads' "$prefix/bin/dlgraft" run --report sh -c :
  prints 'mapped 1 library' "$prefix/bin/dlgraft" load --host sh ./plugin.so
  prints 42 "$prefix/bin/dlgraft" call --host sh ./plugin.so answer --returns int
  prints '"median_ns"' "$prefix/bin/dlgraft" bench --host sh ./plugin.so --runs 2 --json
  prints '"median_ns"' "$prefix/bin/dlgraft" bench libz.so.1 --runs 2 --json
)

cp -R "$(dirname "$0")/consumer" "$work"
make_in_tree install
check_files
use_prefix
make_in_tree uninstall
if find "$prefix" -mindepth 1 \( ! -type d -o -name '*dlgraft*' \) | grep .; then fail "uninstall left these"; fi
echo "== install: pkg-config, CMake, ctypes, call, run, bench and uninstall work"
