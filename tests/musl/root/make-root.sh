#!/bin/sh
# make-root.sh ROOT ARCH CROSS RUNTIME MUSL
# A small musl system in ROOT, laid out as Alpine is, with the specs that make GCC link for it. The C library and
# zlib are Debian's, from below the folder MUSL. libstdc++.so.6 and libgcc_s.so.1 are made of LLVM's archives in RUNTIME.
set -eu
here=$(dirname "$0")
root=$1 arch=$2 cross=$3 runtime=$4 musl=$5
rm -rf "$root"
mkdir -p "$root/lib" "$root/etc" "$root/work"

cp -R "$musl/usr/include/$arch-linux-musl" "$root/include"
cp "$musl/usr/lib/$arch-linux-musl"/*.[ao] "$root/lib"
cp "$musl/lib/ld-musl-$arch.so.1" "$root/lib/ld-musl-$arch.so.1"
ln -s "ld-musl-$arch.so.1" "$root/lib/libc.so"
echo "$root/lib" >"$root/etc/ld-musl-$arch.path"
sed "s|@ROOT@|$root|g; s|@ARCH@|$arch|g" "$here/gcc.specs" >"$root/gcc.specs"

# $1 the library's name, $2 its soname, $3 what it needs, then its archives.
make_library() {
  name=$1 soname=$2 needs=$3
  shift 3
  "${cross}ld" -r --strip-debug --whole-archive "$@" -o "$root/work/$name.o"
  python3 "$here/unhide.py" "$root/work/$name.o"
  # shellcheck disable=SC2086 # a list of options
  "${cross}gcc" -specs "$root/gcc.specs" -shared -nodefaultlibs "$root/work/$name.o" -Wl,-Bsymbolic \
    -Wl,-soname,"$soname" $needs -lc -lgcc -o "$root/lib/$soname"
  ln -s "$soname" "$root/lib/$name.so"
}
# With the arithmetic that Debian's libstdc++ asks of it.
helpers=$("${cross}nm" -D --undefined-only "$("${cross}gcc" -print-file-name=libstdc++.so.6)" | sed -n 's/.* \(__.*\)@GCC_.*/-u \1/p')
# shellcheck disable=SC2086 # a list of options
make_library libgcc_s libgcc_s.so.1 '' "$runtime/unwinder.a" --no-whole-archive $helpers "$("${cross}gcc" -print-libgcc-file-name)"
make_library libstdc++ libstdc++.so.6 '-lgcc -lgcc_s' "$runtime"/cxx*.a
# The gz functions need glibc, and no test calls them.
"${cross}gcc" -specs "$root/gcc.specs" -shared -Wl,-Bsymbolic,-soname,libz.so.1,-u,compress,-u,uncompress,-u,zlibVersion \
  "$musl/usr/lib/$arch-linux-gnu/libz.a" -o "$root/lib/libz.so.1"
cp "$runtime/unwinder.a" "$root/lib/libgcc_eh.a"
echo "GROUP ( $(echo "$runtime"/cxx*.a) )" >"$root/lib/libstdc++.a"
rm -r "$root/work"
