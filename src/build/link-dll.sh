#!/bin/sh
# link-dll.sh MACHINE WORK-FOLDER OUTPUT ARGUMENT...
# Links a test DLL with lld-link. The names that no argument defines are imported from kernel32.dll or msvcrt.dll.
# C_RUNTIME names another DLL in place of msvcrt.
set -eu
machine=$1 work=$2 output=$3 runtime=${C_RUNTIME:-msvcrt}
shift 3

undefined=$(for argument; do
  case $argument in *.obj) llvm-nm --undefined-only --just-symbol-name "$argument" ;; esac
done | sed 's/^__imp_//; /^__ImageBase$/d' | sort -u)

import_library() {
  { printf 'LIBRARY %s.dll\nEXPORTS\n' "$1" && echo "$undefined" | sed -n "/$2/p"; } >"$work/$1.def"
  llvm-dlltool -m "$machine" -d "$work/$1.def" -l "$work/$1.lib"
}
import_library kernel32 '^[A-Z]'
import_library "$runtime" '^[a-z_]'

lld-link /dll /nodefaultlib "/out:$output" "/implib:$work/exports.lib" "$@" "$work/kernel32.lib" "$work/$runtime.lib"
