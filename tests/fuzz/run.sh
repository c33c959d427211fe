#!/bin/sh
# run.sh FOLDER CORPUS TARGETS [OPTION...]: runs one target after another. FOLDER gets the logs, and any finding.
set -eu
corpus=$(realpath -m "$2")
cd "$1"
targets=$3
shift 3
# An image may ask for more thread-local data than the fuzzer should spend; that allocation fails, as it may for a host.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64
for target in $targets; do
  mkdir -p "$corpus/$target"
  if ! DLGRAFT_FUZZ_TARGET=$target ./fuzzer -timeout=60 -artifact_prefix="$target-" "$@" \
    "$corpus/$target" "seeds/$target" > "$target.log" 2>&1; then
    tail -n 60 "$target.log"
    echo "fuzz target $target FAILED; its input is in $PWD"
    exit 1
  fi
  echo "$target: $(tail -n 1 "$target.log")"
done
