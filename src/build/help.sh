#!/bin/sh
# help.sh MAKEFILE...: lists the targets that have a `## text`, by topic.
set -eu
targets=$(grep -hE '^[a-z][a-z0-9%-]*:.*## ' "$@" | sed -E 's/:.*## /\t/' | sort)

# Prints the targets that match, and takes them off the list.
topic() {
  printf '%s\n' "$1"
  printf '%s\n' "$targets" | awk -F'\t' -v names="^($2)\$" '$1 ~ names { printf "  %-20s %s\n", $1, $2 }'
  targets=$(printf '%s\n' "$targets" | awk -F'\t' -v names="^($2)\$" '$1 !~ names')
  echo
}

topic 'Start here' 'demo|test|help'
topic 'Build and install' 'all|lib|deps|install.*|uninstall|dist|clean'
topic 'Check' 'test-.*|suites|sweep.*|soak|fuzz.*|lint|format'
topic 'Measure' 'bench.*'
topic 'Maintain' '.+'
cat <<'END'
Variables
  ARCH                 x86_64 or aarch64; the default is this machine's
  PREFIX, DESTDIR      where to install (/usr/local)
  BUILD                the folder for all output (build)
  FILTER               a GoogleTest pattern, for test-NAME
  SANITIZE             address,undefined or thread
  UNITY=               compile and lint each source alone, not in units
  WERROR=1, V=1        warnings as errors; show each command
  CC, CXX, CPPFLAGS, CFLAGS, CXXFLAGS and LDFLAGS work as usual.
END
