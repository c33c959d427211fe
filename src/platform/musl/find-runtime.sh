#!/bin/sh
# find-runtime.sh FOLDER COMPILER...
# Links a small C++ library, to learn which files that compiler's runtime is in, and copies them into FOLDER as libc.so,
# cxx.a, cxxabi.a (libc++ only), unwinder.a and builtins.a. zig builds them on this first use.
set -eu
folder=$1
shift
rm -rf "$folder"
mkdir -p "$folder"
printf '#include <string>\nstd::string sample(const char* text) { if (!text) throw 0; return text; }\n' >"$folder/sample.cpp"

# zig shows its linker's command, and other compilers have their linker name its inputs.
link() { "$@" -O2 -fPIC -shared -v "$folder/sample.cpp" -o "$folder/sample.so" >"$folder/log" 2>&1; }
link "$@" -static-libstdc++ -static-libgcc -Wl,--trace || link "$@" || { cat "$folder/log" >&2; exit 1; }

# $1 the copy's name, $2 the file's name as a regular expression.
take() {
  path=$(tr -s ' "()' '\n' <"$folder/log" | grep -E "/($2)\$" | tail -n 1)
  [ -n "$path" ] && cp "$path" "$folder/$1"
}
need() { take "$@" || { echo "The compiler links no $2; $folder/log has its output." >&2; exit 1; }; }

need libc.so 'libc\.so'
need cxx.a 'libstdc\+\+\.a|libc\+\+\.a'
take cxxabi.a 'libc\+\+abi\.a' || true
need unwinder.a 'libunwind\.a|libgcc_eh\.a'
need builtins.a 'libgcc\.a|libcompiler_rt\.a|libclang_rt\.builtins[^/]*\.a'

# zig names its archives' members by paths, which objcopy refuses.
cd "$folder"
for archive in unwinder.a builtins.a; do
  ar t $archive | grep -q / || continue
  mkdir members
  ar t $archive | while read -r member; do ar pP $archive "$member" >"members/${member##*/}"; done
  rm $archive
  ar rcs $archive members/*
  rm -r members
done
