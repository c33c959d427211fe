// A range of untrusted bytes. Every accessor proves its bounds, and says so when it cannot.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "base/units.h"

namespace dlgraft {

class Bytes {
 public:
  constexpr Bytes() = default;
  Bytes(const void* data, size_t size) : data_(static_cast<const std::byte*>(data)), size_(size) {}
  explicit Bytes(std::string_view text) : Bytes(text.data(), text.size()) {}

  const std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view as_text() const { return {reinterpret_cast<const char*>(data_), size_}; }

  std::optional<Bytes> slice(uint64_t offset, uint64_t size) const {
    if (!fits(offset, size, size_)) return std::nullopt;
    return Bytes(data_ + offset, size);
  }

  // Everything from `offset` on; empty if that is past the end.
  Bytes from(uint64_t offset) const { return offset < size_ ? Bytes(data_ + offset, size_ - offset) : Bytes(); }

  // A copy, so that alignment does not matter.
  template <typename T>
  std::optional<T> read(uint64_t offset) const {
    if (!fits(offset, sizeof(T), size_)) return std::nullopt;
    T value;
    std::memcpy(&value, data_ + offset, sizeof(T));
    return value;
  }

  // A view in place, which must be aligned for T.
  template <typename T>
  std::optional<std::span<const T>> array(uint64_t offset, uint64_t count) const {
    if (offset > size_ || count > (size_ - offset) / sizeof(T)) return std::nullopt;
    if (address_of(data_ + offset).value % alignof(T) != 0) return std::nullopt;
    return std::span(reinterpret_cast<const T*>(data_ + offset), count);
  }

  // As many whole elements as there is room for; none if misaligned.
  template <typename T>
  std::span<const T> as_array() const {
    return array<T>(0, size_ / sizeof(T)).value_or(std::span<const T>());
  }

  // A string whose terminator lies inside the range.
  std::optional<std::string_view> c_string(uint64_t offset) const {
    if (offset >= size_) return std::nullopt;
    const auto* start = reinterpret_cast<const char*>(data_ + offset);
    const auto* end = static_cast<const char*>(std::memchr(start, 0, size_ - offset));
    if (end == nullptr) return std::nullopt;
    return std::string_view(start, static_cast<size_t>(end - start));
  }

  // Whether c_string() would give `text`, which has no zero in it.
  bool has_c_string(uint64_t offset, std::string_view text) const {
    if (!fits(offset, text.size() + 1, size_)) return false;
    return data_[offset + text.size()] == std::byte{0} && std::memcmp(data_ + offset, text.data(), text.size()) == 0;
  }

 private:
  const std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace dlgraft
