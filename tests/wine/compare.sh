#!/bin/sh
# compare.sh RUN-DLL DLL...
# Runs each DLL through dlgraft and through Wine, each time in an empty folder. Both must succeed, and print the same.
runner=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# observe NAME COMMAND...: leaves the output in $work/NAME.txt. Not in a pipe, which Wine's services would hold open.
observe() {
  name=$1
  shift
  rm -rf "$work/folder" && mkdir "$work/folder"
  (cd "$work/folder" && timeout 300 "$@" </dev/null >"$work/output" 2>"$work/errors")
  status=$?
  sed 's/\r$//' "$work/output" >"$work/$name.txt"
  [ $status -eq 0 ] && [ -s "$work/output" ] && return
  echo "$name: exit status $status after $(wc -l <"$work/output") lines"
  cat "$work/errors"
  return 1
}

failures=0
for dll; do
  # Wine seeks dependencies beside a DLL only if its path has a drive.
  windows_path=Z:$(printf %s "$dll" | tr / '\134')
  if observe wine wine "$runner.exe" "$windows_path" && observe dlgraft "$runner" "$dll" &&
    diff -au "$work/wine.txt" "$work/dlgraft.txt"; then
    echo "same under Wine: $(basename "$dll") ($(wc -l <"$work/wine.txt") lines)"
  else
    echo "FAILED: $(basename "$dll")"
    failures=$((failures + 1))
  fi
done
[ $failures -eq 0 ]
