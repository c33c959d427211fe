#!/bin/sh
# run-hosts.sh FOLDER RUNTIME FILTER
# Runs hosts.exe of FOLDER. Then it runs the tests of MSVC's code again, with Microsoft's C++ runtime in place of Wine's.
set -u
folder=$1 runtime=$2 filter=$3

# Into a file, since Wine's services would hold a pipe open.
run() {
  timeout 900 wine "$2" --gtest_brief=1 --gtest_filter="$3" </dev/null >"$2.log" 2>&1
  status=$?
  printf '== %s\n' "$1"
  grep -v '^Running main() from' "$2.log"
  [ $status -eq 0 ] || { echo "== $1 FAILED with status $status" && exit 1; }
}

run 'Windows hosts' "$folder/hosts.exe" "$filter-MicrosoftsRuntime.*"

mkdir -p "$folder/microsoft"
cp "$folder/hosts.exe" "$runtime"/vcruntime140*.dll "$runtime/msvcp140.dll" "$folder/microsoft"
export WINEDLLOVERRIDES="$WINEDLLOVERRIDES;vcruntime140,vcruntime140_1,msvcp140=n"
run "Windows hosts, with Microsoft's C++ runtime" "$folder/microsoft/hosts.exe" 'Msvc*:MicrosoftsRuntime.*'
