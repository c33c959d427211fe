#!/bin/sh
# run-suite.sh TITLE EMULATOR PROGRAM [ARGUMENT...]
# Holds the output back, so that suites which run side by side do not mix theirs.
title=$1
# Tests start their child processes through the same emulator.
export DLGRAFT_TEST_EMULATOR="$2"
# GLib's own allocator has a lock that may stay held in the child when qemu forks among threads.
export G_SLICE=always-malloc
shift 2
# shellcheck disable=SC2086 # the emulator comes with its arguments
output=$(timeout 900 $DLGRAFT_TEST_EMULATOR "$@" --gtest_brief=1 2>&1)
status=$?
printf '== %s\n%s\n' "$title" "$output" | grep -v '^Running main() from'
[ $status -eq 0 ] || echo "== $title FAILED with status $status"
exit $status
