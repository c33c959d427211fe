// An image's program headers, checked. Loading needs nothing from the section headers.
#pragma once

#include <span>

#include "arch/architecture.h"
#include "base/result.h"
#include "elf/format.h"

namespace dlgraft::elf {

struct Segment {
  LinkAddress address;
  uint64_t memory_size = 0;
  FileOffset offset;
  uint64_t file_size = 0;
  uint64_t alignment = 1;
  uint32_t flags = 0;  // PF_R, PF_W and PF_X

  LinkAddress end() const { return address + memory_size; }
  LinkAddress file_end() const { return address + file_size; }
  bool holds(LinkAddress start, uint64_t size) const { return fits(start - address, size, memory_size); }
  bool is_readable() const { return (flags & pf_r) != 0; }
  bool is_writable() const { return (flags & pf_w) != 0; }
  bool is_executable() const { return (flags & pf_x) != 0; }
};

class Layout {
 public:
  // Proves that the loadable segments are in order, apart, within the limits and within a file of `file_size` bytes.
  static Result<Layout> parse(const arch::Architecture& architecture, arena::Vector<ProgramHeader> headers,
                              uint64_t file_size);
  // For a module that the system loader has loaded. The headers are borrowed.
  static Result<Layout> parse_running(const arch::Architecture& architecture, std::span<const ProgramHeader> headers);

  const arch::Architecture& architecture() const { return *architecture_; }
  std::span<const ProgramHeader> headers() const { return own_headers_.empty() ? borrowed_headers_ : own_headers_; }
  // The loadable ones, of which there is at least one.
  std::span<const Segment> segments() const { return segments_; }
  LinkAddress start() const { return segments_.front().address; }
  LinkAddress end() const { return segments_.back().end(); }
  uint64_t alignment() const { return alignment_; }

  // The last header of a type, such as PT_TLS. Its range is not proven.
  std::optional<Segment> find(uint32_t type) const;
  // Null unless one segment holds the whole range.
  const Segment* segment_holding(LinkAddress address, uint64_t size) const;
  bool is_code(LinkAddress address) const;

 private:
  Result<void> read_segments(uint64_t file_size);

  const arch::Architecture* architecture_ = nullptr;
  arena::Vector<ProgramHeader> own_headers_;
  std::span<const ProgramHeader> borrowed_headers_;
  arena::Vector<Segment> segments_;
  uint64_t alignment_ = 1;
};

}  // namespace dlgraft::elf
