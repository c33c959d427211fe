#!/bin/sh
# seed.sh FOLDER ARCH LARGE IMAGE...: gives the fuzzer in FOLDER the first inputs of each target, and the libraries that
# they need. They have no times and no paths of this tree, so that each build makes the same.
set -eu
folder=$1 arch=$2 large=$3
shift 3
seeds=$folder/seeds
rm -rf "$seeds" "$folder/dependencies"
for target in elf pe load objects caching large explain unwind ld_cache zip prepared; do mkdir -p "$seeds/$target"; done
mkdir -p "$folder/dependencies/native" "$folder/dependencies/foreign"

for image; do
  name=$(basename "$image")
  case $(echo "$image" | grep -o 'x86_64\|aarch64' | tail -n 1) in
    "$arch") kind=native targets='explain load' ;;
    *) kind=foreign targets=explain ;;
  esac
  case $image in
    *.[ao])
      # Debug information would take most of the mutations, so only the smallest keeps it.
      case $name in counter.o) strip= ;; *) strip=--strip-debug ;; esac
      llvm-objcopy $strip "$image" "$seeds/objects/$kind-$name"
      case $name in counter.o | helpers.o) cp "$seeds/objects/$kind-$name" "$seeds/explain" ;; esac
      continue
      ;;
  esac
  copy=$folder/dependencies/$kind/$name
  cp "$image" "$copy"
  case $image in
    *.dll)
      targets="$targets pe"
      case $kind in native) targets="$targets caching" ;; esac
      case $name in seh_* | plugin.dll) targets="$targets unwind" ;; esac
      link_time=$(($(od -An -tu4 -j60 -N4 "$copy") + 8))
      dd if=/dev/zero of="$copy" bs=1 seek=$link_time count=4 conv=notrunc status=none
      ;;
    *)
      targets="$targets elf"
      # These two cannot be prepared.
      case $kind/$name in */libtext.so | */libtiny_pages.so) ;; native/*) targets="$targets caching" ;; esac
      case $image in */fixtures/elf/*) llvm-objcopy --strip-debug --remove-section=.note.gnu.build-id "$copy" ;; esac
      ;;
  esac
  for target in $targets; do cp "$copy" "$seeds/$target/$kind-$name"; done
done

# explain's model of a host has a libc.
libraries=$folder/dependencies/native
cp "$libraries/libprovider.so" "$libraries/libc.so.6"

root=$seeds/root
mkdir -p "$root/etc" "$root/opt/glibc-hwcaps/x86-64-v3"
echo /opt > "$root/etc/ld.so.conf"
cp "$libraries"/lib*.so "$root/opt"
cp "$libraries/libbase.so" "$root/opt/glibc-hwcaps/x86-64-v3"
for format in new compat; do
  /sbin/ldconfig -X -r "$root" -c $format
  cp "$root/etc/ld.so.cache" "$seeds/ld_cache/$format"
done
rm -r "$root"

echo 'a few words, and a few words more' > "$folder/words"
pack() {
  name=$1
  shift
  python3 fixtures/archives/pack.py "$seeds/zip/$name" "$@" "lib/a=$folder/words" 'b->lib/../lib/a' 'c->lib' "d\\e=$folder/words"
}
pack stored
pack deflated --method=deflated "f=$0"
pack wide --zip64 --windows --method=deflated
pack bundle --align=4096 '--comment=dlgraft bundle 1'

cp "$large" "$libraries"
cd "$folder"
./fuzzer --seed-of prepared > seeds/prepared/metadata
./fuzzer --seed-of large > seeds/large/ends
