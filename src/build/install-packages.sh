#!/bin/sh
# Installs those of the named Debian packages that are missing. Off Debian it only names them.
# OLD,NEW is one package, which later releases of Debian have renamed.
set -eu

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  echo "This is not Debian, so nothing is installed. Needed are the equivalents of: $*" >&2
  exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package},${Provides}\n' | sed -n 's/^installed //p' | tr , '\n' |
  awk 'NF { print $1 }')
missing=
for names in $(printf '%s\n' "$@" | sort -u); do
  echo "$names" | tr , '\n' | grep -qxF "$installed" || missing="$missing $names"
done
[ -n "$missing" ] || exit 0

echo "Installing the missing packages:$missing" >&2
as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
$as_root apt-get update -qq
available=
for names in $missing; do
  case $(apt-cache policy "${names%,*}") in
    *'Candidate: '[0-9]*) available="$available ${names%,*}" ;;
    *) available="$available ${names#*,}" ;;
  esac
done
# shellcheck disable=SC2086 # one word a package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $available
