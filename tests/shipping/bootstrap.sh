#!/bin/sh
# bootstrap.sh SUITE ROOT PACKAGE,...
# Makes a minimal Debian SUITE in ROOT, with those packages.
set -eu
[ "$(id -u)" -eq 0 ] || exec sudo sh "$0" "$@"
suite=$1
root=$2

# The address of the archive with this label, as this machine's apt reaches it.
mirror() { apt-get indextargets --format "\$(REPO_URI)" "Label: $1" 'Identifier: Packages' | head -n 1; }

[ -n "$(mirror Debian)" ] || apt-get update -qq
main=$(mirror Debian)
security=$(mirror Debian-Security)
[ -n "$main" ] || { echo "This machine's apt has no Debian mirror among its sources." >&2; exit 1; }

# debootstrap does not read apt's settings.
eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy)"
export http_proxy https_proxy
debootstrap --variant=minbase --include="$3" "$suite" "$root" "$main" >"$root.log" 2>&1 || { cat "$root.log"; exit 1; }

echo "deb $main $suite main" >"$root/etc/apt/sources.list"
[ -z "$security" ] || [ "$suite" = sid ] || echo "deb $security $suite-security main" >>"$root/etc/apt/sources.list"
# Only how to download: the rest has hooks for programs that the root lacks.
apt-config dump --no-empty Acquire | grep -v '^Acquire::IndexTargets' >"$root/etc/apt/apt.conf.d/50machine"
cp /etc/hosts "$root/etc/hosts"
