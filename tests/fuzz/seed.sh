#!/bin/sh
# seed.sh FOLDER FAULT_FIXTURES IMAGE...: fills FOLDER with a folder of first inputs for each fuzz target.
set -eu
seeds=$1
fixtures=$(realpath "$2")
shift 2
rm -rf "$seeds"
for folder in elf pe load explain unwind ld_cache prepared ../dependencies; do mkdir -p "$seeds/$folder"; done

for image in "$@"; do
  case $image in
    *.dll) targets='pe unwind load explain' ;;
    *) targets='elf load explain' ;;
  esac
  for target in $targets ../dependencies; do cp "$image" "$seeds/$target/$(basename "$image")"; done
done

root=$seeds/root
mkdir -p "$root/etc" "$root/opt/glibc-hwcaps/x86-64-v3"
echo /opt > "$root/etc/ld.so.conf"
cp "$fixtures"/*.so "$root/opt"
cp "$fixtures/libbase.so" "$root/opt/glibc-hwcaps/x86-64-v3"
for format in new compat; do
  /sbin/ldconfig -X -r "$root" -c $format
  cp "$root/etc/ld.so.cache" "$seeds/ld_cache/$format"
done

"$seeds/../fuzzer" --prepare "$fixtures/libplugin.so" "$root/cache"
head -c 4096 "$root"/cache/*.prepared > "$seeds/prepared/metadata"
rm -r "$root"
