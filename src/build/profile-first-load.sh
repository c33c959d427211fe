#!/bin/sh
# profile-first-load.sh OUTPUT_FOLDER
# Prints the functions of libdlgraft.so that a plain load, a prepared load and a lookup run.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

profile() {
  LD_LIBRARY_PATH=$1/lib valgrind -q --tool=callgrind --demangle=no --compress-strings=no \
    --callgrind-out-file="$work/$3.profile" "$1/libexec/dlgraft-probe" dlgraft libxml2.so.2 0 xmlInitParser "$2" 3>/dev/null
}
profile "$1" "$work/cache" recording
rm "$work/recording.profile"
profile "$1" "$work/cache" prepared
profile "$1" "" plain

# A compiler numbers the copies of a function that it specialises, and gives a constructor two names.
functions_in() {
  awk '/^ob=/ { is_ours = /libdlgraft/ } /^fn=[_a-z]/ && is_ours { print substr($0, 4) }' "$work/$1.profile" \
    | sed -E "s/'[0-9]+$//; s/\..*/.*/; s/([CD])[12]E/\1?E/" | LC_ALL=C sort -u
}
functions_in plain | tee "$work/plain"
echo END_OF_PLAIN_LOAD
functions_in prepared | grep -vxFf "$work/plain"
