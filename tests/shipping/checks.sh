# shellcheck shell=sh
# For a script that has set `title`: a temporary folder in `work`, and ways to demand that a command succeeds.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "== ${title:?} FAILED: $*"
  exit 1
}

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log"; fail "$*"; }; }

# prints TEXT COMMAND...
prints() {
  text=$1
  shift
  quietly timeout 300 "$@"
  grep -qF -- "$text" "$work/log" || { cat "$work/log"; fail "$* did not print $text"; }
}
