#!/bin/sh
# upgrade.sh COMMIT VERSION FOLDER: builds and installs that release in FOLDER, where it is kept for the next run. Then
# it demands that what was made with that release works with this tree, whose version is VERSION.
set -eu
commit=$1
version=$2
old_tree=$3/source
old=$3/prefix
title=upgrade
. tests/shipping/checks.sh
new=$work/prefix
tree=$PWD

install_both() {
  if [ ! -e "$old/installed" ]; then
    git cat-file -e "$commit" 2>/dev/null || fail "commit $commit is not in this repository's history"
    mkdir -p "$old_tree"
    git archive "$commit" | tar -x -C "$old_tree"
    # shellcheck disable=SC2086 # MAKE comes with its options
    quietly $MAKE -C "$old_tree" install PREFIX="$old" DESTDIR= BUILD=build WERROR=
    touch "$old/installed"
  fi
  # shellcheck disable=SC2086
  quietly $MAKE install PREFIX="$new" DESTDIR=
}

# flags PREFIX OPTION... PACKAGE
flags() (
  export PKG_CONFIG_PATH="$1/lib/pkgconfig"
  shift
  pkg-config "$@"
)

# on PREFIX TEXT COMMAND...: as `prints`, with the library of PREFIX.
on() {
  folder=$1/lib
  text=$2
  shift 2
  prints "$text" env LD_LIBRARY_PATH="$folder" "$@"
}

# The dynamic ones are linked to the old library too, as a user's binaries are. Only the static one is linked again.
# shellcheck disable=SC2046 # one word a flag
build_examples() {
  examples=$old_tree/docs/examples
  mkdir plugins
  for n in 1 2; do quietly cc -shared -fPIC -DVERSION=$n "$examples/greeter.c" -o plugins/libgreeter$n.so; done
  quietly cc "$examples/plugin_host.c" $(flags "$old" --cflags --libs dlgraft) -o plugin_host
  quietly cc "$examples/sandboxed.c" $(flags "$old" --cflags --libs dlgraft) -lseccomp -o sandboxed
  quietly c++ -std=c++17 "$examples/hot_reload.cpp" $(flags "$old" --cflags --libs dlgraft) -o hot_reload
  quietly cc "$tree/tests/shipping/cached_host.c" $(flags "$old" --cflags --libs dlgraft) -o cached_host
  quietly cc -static -DPLUGIN='"plugins/libgreeter2.so"' "$examples/embedded.c" $(flags "$old" --cflags dlgraft-static) \
    $(flags "$new" --libs dlgraft-static) -o embedded
}

run_examples() {
  on "$new" 'libgreeter2.so: good night' ./plugin_host plugins
  on "$new" 'good morning' ./sandboxed <plugins/libgreeter2.so
  printf '%s\n' plugins/libgreeter1.so plugins/absent.so plugins/libgreeter2.so >builds
  on "$new" 'good morning' ./hot_reload <builds
  [ "$(cut -c1-7 log | tr '\n' ,)" = 'hello,keeping,hello,good mo,' ] || fail "hot_reload printed $(cat log)"
  prints 'good morning' ./embedded
}

check_cache() {
  on "$old" '0.1.0: 42, from the file' ./cached_host cache
  on "$old" '0.1.0: 42, prepared' ./cached_host cache
  cp cache/* old-image
  prints 'format version' "$new/bin/dlgraft" cache list --cache cache
  on "$new" "$version: 42, from the file" ./cached_host cache
  on "$new" "$version: 42, prepared" ./cached_host cache

  # An image's name is a hash, which may differ between releases. So give the old image every name that is sought.
  for image in cache/*; do cat old-image >"$image"; done
  on "$new" "$version: 42, from the file" ./cached_host cache
  on "$new" "$version: 42, prepared" ./cached_host cache
  # Both releases may share a folder.
  on "$old" '0.1.0: 42' ./cached_host cache
}

# lost WHAT: fails if a line of the file `before` is not in the file `after`.
lost() {
  [ -s before ] || fail "found no $1 in the release"
  if grep -vxFf after before; then fail "these $1 are gone"; fi
}

check_names() {
  cp "$old_tree/tests/shipping/abi.txt" before && cp "$tree/tests/shipping/abi.txt" after && lost 'symbols and values'
  (cd "$old" && find include lib/pkgconfig lib/cmake bin) >before && (cd "$new" && find -- *) >after && lost files
  targets() { make -s -C "$1" help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'; }
  targets "$old_tree" >before && targets "$tree" >after && lost 'make targets'
  options() {
    for command in $("$1/bin/dlgraft" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
      "$1/bin/dlgraft" "$command" --help | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/'"$command"' \2/p'
    done
  }
  options "$old" >before && options "$new" >after && lost options
}

install_both
unset MAKEFLAGS MFLAGS MAKELEVEL LD_LIBRARY_PATH
cd "$work"
build_examples
run_examples
check_cache
check_names
echo "== upgrade: the examples of $commit run on $version, its cache is rebuilt, and its names are all there"
