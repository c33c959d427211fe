#!/bin/sh
# run.sh FOLDER CORPUS TARGETS [OPTION...]: runs one target after another. FOLDER gets the corpus, logs and any finding.
set -eu
cd "$1"
corpus=$2 targets=$3
shift 3
# An image may ask for more thread-local data than the fuzzer should spend; that allocation fails, as it may for a host.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64:handle_abort=1
for target in $targets; do
  mkdir -p "$corpus/$target"
  log=$corpus/$target.log
  if ! DLGRAFT_FUZZ_TARGET=$target ./fuzzer -artifact_prefix="$target-" "$@" \
    "$corpus/$target" "seeds/$target" > /dev/null 2> "$log"; then
    tail -n 60 "$log"
    echo "fuzz target $target FAILED; its input is in $PWD"
    exit 1
  fi
  echo "$target: $(sed -n 's/.*DONE *cov: \([0-9]*\).*/\1/p' "$log") edges, $(tail -n 1 "$log")"
done
