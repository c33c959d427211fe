// The fuzz targets. Each tells whether its input was accepted, as every seed must be. They run in the folder that
// seed.sh fills.
#pragma once

#include <cstdlib>
#include <string>

#include "base/bytes.h"
#include "os/file.h"

namespace dlgraft::fuzz {

// An input may open only the files of the fuzzer's own folder, and while this is set also the system's C runtime.
inline bool may_open_c_runtime = false;

bool read_elf(Bytes input);
bool read_pe(Bytes input);
bool unwind(Bytes input);
bool read_ld_cache(Bytes input);
bool read_zip(Bytes input);
bool load(Bytes input);
bool load_objects(Bytes input);
bool load_with_cache(Bytes input);
bool load_large(Bytes input);
bool load_prepared(Bytes input);
bool explain(Bytes input);

// The inputs that load_large() and load_prepared() turn into undamaged images.
std::string large_seed();
std::string prepared_seed();

// Real tables are walked whole; one that claims a vast size would only waste the fuzzer's time.
inline constexpr size_t most_items = 256;

// A view that a reader hands out must be readable to its end.
inline void touch(Bytes bytes) {
  [[maybe_unused]] static volatile std::byte sink;
  if (bytes.empty()) return;
  sink = bytes.data()[0];
  sink = bytes.data()[bytes.size() - 1];
}
inline void touch(std::string_view text) { touch(Bytes(text)); }
template <typename T>
void touch(std::span<const T> items) {
  touch(Bytes(items.data(), items.size_bytes()));
}

inline os::File file_with(Bytes input) {
  auto file = os::File::in_memory("input", {input.data(), input.size()});
  if (!file) std::abort();
  return std::move(*file);
}

}  // namespace dlgraft::fuzz
