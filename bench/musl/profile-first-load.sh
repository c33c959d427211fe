#!/bin/sh
# profile-first-load.sh DLGRAFT PROGRAM SMALL_LIBRARY LIBRARY...
# As src/build/profile-first-load.sh, for musl.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
own_code=$1 program=$2
shift 2
# shellcheck source=src/build/functions-run.sh
. "$(dirname "$0")/../../src/build/functions-run.sh"

load() { LD_LIBRARY_PATH=$(dirname "$own_code") functions_run "" "$program" dlgraft "$@"; }
{
  load "" "$1"
  echo END_OF_SMALL_LOAD
  for library in "$@"; do load "" "$library"; done
  echo START_OF_PREPARED_LOAD
  for library in "$@"; do
    load "$work/cache" "$library" >/dev/null # this one writes the image
    load "$work/cache" "$library"
  done
  echo END_OF_PREPARED_LOAD
} | awk '!seen[$0]++'
