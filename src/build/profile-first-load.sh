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
own_code=$preload
# shellcheck source=src/build/functions-run.sh
. "$(dirname "$0")/functions-run.sh"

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
  plain_load libcom_err.so.2 # a small library with TLS
  common_functions 25 # for what room is left in the second block
  prepared_load libxml2.so.2
  prepared_load libcurl.so.4
  common_functions 0
  functions_run "$preload:$library" "$probe" glibc libz.so.1 0 zlibVersion ""
} | awk '!seen[$0]++'
