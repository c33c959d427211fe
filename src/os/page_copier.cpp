#include "os/page_copier.h"

namespace dlgraft::os {
namespace {

// At least `size` bytes that start `skew` into a huge page. Empty where that would not pay.
Mapping huge_pages_for(size_t size, size_t skew) {
  constexpr size_t worth_a_huge_page = PageCopier::worth_a_huge_page;
  if (size < worth_a_huge_page || page_size() != 4096) return {};
  const size_t end = skew + size;
  auto pool = Mapping::anonymous(end % huge_page_size >= worth_a_huge_page ? align_up(end, huge_page_size) : end,
                                 read_write, huge_page_size);
  if (!pool) return {};
  prefer_huge_pages(pool->range());
  if (skew != 0 && huge_page_size - skew >= worth_a_huge_page) pool->data()[skew] = {};  // while that page is whole
  pool->split_front(skew);
  return std::move(*pool);
}

}  // namespace

void PageCopier::expect(size_t size) {
  if (size <= spare_.size()) return;
  if (Mapping pool = huge_pages_for(size, 0); pool.size() != 0) spare_ = std::move(pool);
}

Mapping PageCopier::pages_for(MemoryRange range) {
  if (range.size() >= 2 * huge_page_size && range.size() > spare_.size()) {
    // A large range keeps its place in a huge page, so that most of them move whole.
    Mapping pool = huge_pages_for(range.size(), address_of(range.data()).value % huge_page_size);
    if (pool.size() == 0) return {};
    Mapping pages = pool.split_front(range.size());
    if (pool.size() > spare_.size()) spare_ = std::move(pool);
    return pages;
  }
  expect(range.size());
  return range.size() <= spare_.size() ? spare_.split_front(range.size()) : Mapping();
}

void PageCopier::add(MemoryRange range, const File& file, FileOffset offset, size_t size_in_file) {
  Mapping copy = pages_for(range);
  if (copy.size() == 0) return waiting_.push_back(range);
  // Reading spares the mapping its own faults.
  const auto count = file.read_at(offset, copy.range().first(size_in_file));
  if (count && *count == size_in_file) copy.move_over(range.data());
}

void PageCopier::finish() {
  size_t total = 0;
  for (const MemoryRange range : waiting_) total += range.size();
  expect(total);
  for (const MemoryRange range : std::exchange(waiting_, {})) {
    if (range.size() <= spare_.size()) {
      Mapping copy = spare_.split_front(range.size());
      std::memcpy(copy.data(), range.data(), range.size());
      if (copy.move_over(range.data())) continue;
    }
    populate_for_writing(range);
  }
  spare_ = Mapping();
}

}  // namespace dlgraft::os
