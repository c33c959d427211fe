// Address space. Every mapping is private, and every range given here starts on a page.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "base/result.h"
#include "os/file.h"

namespace dlgraft::os {

size_t page_size();
// Where pages are 4K.
inline constexpr size_t huge_page_size = size_t{2} << 20;

struct Protection {
  bool read = false;
  bool write = false;
  bool execute = false;
  uint8_t machine_flags = 0;  // further bits that an architecture asks for, such as BTI

  friend bool operator==(const Protection&, const Protection&) = default;
};

inline constexpr Protection no_access{};
inline constexpr Protection read_only{.read = true};
inline constexpr Protection read_write{.read = true, .write = true};
inline constexpr Protection read_execute{.read = true, .execute = true};

using MemoryRange = std::span<std::byte>;

// Owns a range of address space, and unmaps it.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : range_(std::exchange(other.range_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(range_, other.range_);
    return *this;
  }
  ~Mapping();

  // Zeroed pages, whose start is `skew` bytes past a multiple of `alignment`.
  static Result<Mapping> anonymous(size_t size, Protection protection, size_t alignment = 1, size_t skew = 0);
  // Empty if the range is not free, or cannot be mapped for any other reason. `size` is whole pages.
  static Mapping if_free(Address address, size_t size, Protection protection, const File* file = nullptr,
                         FileOffset offset = {});
  // Fails if any of the range is taken.
  static Result<Mapping> anonymous_at(Address address, size_t size, Protection protection);
  static Result<Mapping> of_file(const File& file, FileOffset offset, size_t size, Protection protection);
  static Result<Mapping> of_file_at(Address address, const File& file, FileOffset offset, size_t size,
                                    Protection protection);
  // The part of a file that is mapped at `pages` once more, with the same protection. It needs Linux 5.13.
  static Result<Mapping> duplicate_of(Bytes pages);

  // Takes over a mapping that starts where this one ends.
  void append(Mapping next) { range_ = {data(), size() + std::exchange(next.range_, {}).size()}; }
  // Hands over the first `size` bytes, a multiple of the page size.
  Mapping split_front(size_t size);
  // Moves its pages to `destination`, replacing those there. The owner of that range then owns them.
  bool move_over(std::byte* destination);

  std::byte* data() const { return range_.data(); }
  size_t size() const { return range_.size(); }
  MemoryRange range() const { return range_; }
  Bytes bytes() const { return {data(), size()}; }

 private:
  static Result<Mapping> at(Address address, size_t size, Protection protection, const File* file, FileOffset offset);
  Mapping(void* start, size_t size) : range_(static_cast<std::byte*>(start), size) {}

  MemoryRange range_;
};

// These replace or change pages that the caller owns.
Result<void> map_file_over(MemoryRange range, const File& file, FileOffset offset, Protection protection);
Result<void> map_zeros_over(MemoryRange range, Protection protection);
Result<void> protect(MemoryRange range, Protection protection);

// Whether an aligned word can be read, or written, without a fault.
bool allows(const void* word, Protection access);

// The error that mmap gives for code on a noexec mount. A loader that copies an image must refuse it too.
[[gnu::cold]] Error noexec_mount_error();

// Hints that trade many page faults for one call. They may do nothing.
void populate_for_writing(MemoryRange range);
void prefer_huge_pages(MemoryRange range);

}  // namespace dlgraft::os
