#!/bin/sh
# compare.sh RUN-DLL.exe RUN-DLL DLL...
# Runs each DLL through Wine's LoadLibrary with the first program, and through dlgraft with the second, which may be for
# Linux or for Windows. Each run has an empty folder. Both must succeed, and print the same.
reference=$1 runner=$2
shift 2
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
  case $runner in
    *.exe) set -- env IMAGES_ARE_COPIES=1 wine "$runner" "$windows_path" ;;
    *) set -- "$runner" "$dll" ;;
  esac
  if observe wine wine "$reference" "$windows_path" && observe dlgraft "$@" &&
    diff -au "$work/wine.txt" "$work/dlgraft.txt"; then
    echo "same under Wine: $(basename "$dll") ($(wc -l <"$work/wine.txt") lines)"
  else
    echo "FAILED: $(basename "$dll")"
    failures=$((failures + 1))
  fi
done
[ $failures -eq 0 ]
