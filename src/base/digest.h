#pragma once

#include <bit>
#include <type_traits>

#include "base/bytes.h"

namespace dlgraft {

// A quick 64-bit hash, for noticing accidental changes. It is no defence against anyone who wants a collision.
class Digest {
 public:
  Digest& add(uint64_t word) {
    state_ = std::rotl((state_ ^ word) * 0x9e3779b97f4a7c15, 29) + 0x2545f4914f6cdd1d;
    return *this;
  }

  Digest& add(Bytes bytes) {
    size_t done = 0;
    for (uint64_t word = 0; bytes.size() - done >= sizeof word; done += sizeof word) {
      std::memcpy(&word, bytes.data() + done, sizeof word);
      add(word);
    }
    uint64_t rest = 0;
    for (; done < bytes.size(); ++done) rest = rest << 8 | std::to_integer<uint64_t>(bytes.data()[done]);
    return add(rest).add(bytes.size());
  }

  Digest& add(std::string_view text) { return add(Bytes(text)); }

  template <typename T>
  requires std::has_unique_object_representations_v<T> Digest& add_all(std::span<const T> items) {
    return add(Bytes(items.data(), items.size_bytes()));
  }

  uint64_t value() const { return state_ ^ state_ >> 32; }

 private:
  uint64_t state_ = 0;
};

}  // namespace dlgraft
