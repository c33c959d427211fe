#!/bin/sh
# fetch-packages.sh ARCHITECTURE FOLDER PACKAGE...
# Unpacks another architecture's Debian packages, with their libraries in FOLDER/lib. The system's own package lists
# and architectures stay as they are, so this needs no root. With KEEP_ROOT set, FOLDER/root has all their files.
set -eu
architecture=$1
mkdir -p "$2"
folder=$(cd "$2" && pwd)
shift 2

work=$folder/apt
rm -rf "$work" "${folder:?}/lib"
mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/root" "$folder/lib"
: >"$work/status"
cd "$work"

private_apt() {
  apt-get -qq -o "Dir::State::lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache" \
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Acquire::Languages=none \
    -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)" "$@"
}
private_apt update
private_apt download "$@"

for package in ./*.deb; do dpkg-deb --extract "$package" root; done
for libraries in root/lib/*-linux-gnu root/usr/lib/*-linux-gnu; do
  if [ -d "$libraries" ]; then cp -a "$libraries/." "$folder/lib"; fi
done
cd "$folder"
rm -rf root
[ -z "${KEEP_ROOT:-}" ] || mv "$work/root" root
rm -rf "$work"
