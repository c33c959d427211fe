#!/bin/sh
# compare.sh RUN-DLL.exe RUN-DLL DLL[:SCENARIO]...
# Runs each DLL through Wine's LoadLibrary with the first program, and through dlgraft with the second, which may be for
# Linux or for Windows. Each run has an empty folder and no terminal. Both must succeed, and print the same.
#
# A scenario finds its name in the variable SCENARIO, and input.txt on stdin. It must print something, and may end with
# any status if both end alike. dlgraft's fatal error, which is SIGABRT, is like any failure under Wine.
reference=$1 runner=$2
shift 2
scenario_input=$(cd "$(dirname "$0")" && pwd)/input.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Wine's debugger would report a crash on stdout.
export WINEDLLOVERRIDES="${WINEDLLOVERRIDES:+$WINEDLLOVERRIDES;}winedbg.exe="
timed_out=124 aborted=134

# observe NAME COMMAND...: leaves the output in $work/NAME.txt. Not in a pipe, which Wine's services would hold open.
observe() {
  name=$1
  shift
  rm -rf "$work/folder" && mkdir "$work/folder"
  (cd "$work/folder" && SCENARIO=$scenario setsid --wait timeout 300 "$@" <"$input" >"$work/output"; exit) 2>"$work/errors"
  status=$?
  sed 's/\r$//' "$work/output" >"$work/$name.txt"
  [ -s "$work/output" ] && [ $status -ne $timed_out ] && { [ $status -eq 0 ] || [ -n "$scenario" ]; } && return
  echo "$name: exit status $status after $(wc -l <"$work/output") lines"
  cat "$work/output" "$work/errors"
  return 1
}

ended_alike() {
  [ $status -eq "$wine_status" ] && return
  [ $status -eq $aborted ] && [ "$wine_status" -ne 0 ] && return
  echo "exit status $wine_status under Wine, and $status under dlgraft"
  cat "$work/errors"
  return 1
}

failures=0
for test; do
  dll=${test%%:*} scenario='' input=/dev/null
  [ "$dll" = "$test" ] || scenario=${test#*:} input=$scenario_input
  # Wine seeks dependencies beside a DLL only if its path has a drive.
  windows_path=Z:$(printf %s "$dll" | tr / '\134')
  case $runner in
    *.exe) set -- env IMAGES_ARE_COPIES=1 wine "$runner" "$windows_path" ;;
    *) set -- "$runner" "$dll" ;;
  esac
  if observe wine wine "$reference" "$windows_path" && wine_status=$status && observe dlgraft "$@" &&
    diff -au "$work/wine.txt" "$work/dlgraft.txt" && ended_alike; then
    echo "same under Wine: $(basename "$test") ($(wc -l <"$work/wine.txt") lines)"
  else
    echo "FAILED: $(basename "$test")"
    failures=$((failures + 1))
  fi
done
[ $failures -eq 0 ]
