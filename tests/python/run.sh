#!/bin/sh
# run.sh TITLE COMMAND...: holds the output back, so that suites which run side by side do not mix theirs.
title=$1
shift
output=$(PYTHONPATH=$PWD/src/python PYTHONWARNINGS=error timeout 900 "$@" 2>&1)
status=$?
case $output in *'Ran 0 tests'*) status=1 ;; esac
printf '== %s\n%s\n' "$title" "$output" | grep -v '^-*$'
[ $status -eq 0 ] || echo "== $title FAILED with status $status"
exit $status
