#!/bin/sh
# fresh-root.sh SUITE ARCHIVE ROOT MAKE_OPTIONS GOAL...
# Makes a minimal Debian SUITE in ROOT, with GNU make as its one addition, and makes each GOAL of the source archive
# there. That proves that the goals install all that they need. ROOT stays after a failure, to be looked at.
set -eu
[ "$(id -u)" -eq 0 ] || exec sudo sh "$0" "$@"

suite=$1
archive=$2
root=$3
make_options=$4

make_goals() {
  mount --bind "$root" "$root"
  mount -t proc proc "$root/proc"
  mount --rbind /sys "$root/sys"
  mount --rbind /dev "$root/dev"
  mkdir "$root/source"
  tar -xzf "$archive" -C "$root/source" --strip-components=1
  # The kernel refuses user namespaces, which some tests need, to a process whose root is not that of its mounts.
  cd "$root"
  mount --move . /
  for goal in "$@"; do
    echo "== fresh root: make $goal"
    # shellcheck disable=SC2086 # one word an option
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root ${http_proxy:+http_proxy=$http_proxy} \
      ${https_proxy:+https_proxy=$https_proxy} chroot . make -C /source $make_options "$goal" </dev/null
  done
}

if [ -n "${FRESH_ROOT_IS_UNSHARED-}" ]; then
  shift 4
  eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy)"
  sh "$(dirname "$0")/bootstrap.sh" "$suite" "$root" make
  make_goals "$@"
  exit
fi

rm -rf --one-file-system "$root"
# However the run ends, its mounts and its processes go with these namespaces.
FRESH_ROOT_IS_UNSHARED=1 unshare --mount --propagation private --pid --kill-child --mount-proc sh "$0" "$@" ||
  { echo "== fresh root FAILED; it is kept in $root"; exit 1; }
rm -rf --one-file-system "$root" "$root.log"
shift 4
echo "== fresh root: passed: $*"
