// Room for initial-exec TLS, which must lie at one offset from every thread's pointer. It is cut from areas in the
// host's own static TLS: a small one in dlgraft, and those that DLGRAFT_STATIC_TLS adds.
#pragma once

#include <utility>

#include "link/scope.h"

namespace dlgraft::runtime {

// `area` is the calling thread's copy, and has initial data in its module.
void add_static_tls_area(std::span<std::byte> area);

// What placing and filling need to know of the host.
class StaticTlsHost {
 public:
  struct Home {
    const link::Object* module;
    const std::byte* block;  // the calling thread's
  };

  // The module whose TLS block holds an address of the calling thread.
  virtual std::optional<Home> tls_home_of(const std::byte* address) = 0;
  virtual link::Objects global_scope() const = 0;

 protected:
  ~StaticTlsHost() = default;
};

struct StaticTlsArea;

// Nothing here may overlap in time with anything else here.
class StaticTlsBlock {
 public:
  static Result<StaticTlsBlock> reserve(const elf::Segment& tls, StaticTlsHost& host);

  StaticTlsBlock(StaticTlsBlock&& other) noexcept
      : area_(std::exchange(other.area_, nullptr)),
        offset_(other.offset_),
        size_(other.size_),
        was_used_(other.was_used_) {}
  ~StaticTlsBlock();

  int64_t offset() const { return offset_; }
  // Gives every thread, running or yet to start, `initial` and zeros after it.
  Result<void> fill(Bytes initial, const StaticTlsHost& host) const;

 private:
  StaticTlsBlock(StaticTlsArea& area, int64_t offset, size_t size, bool was_used)
      : area_(&area), offset_(offset), size_(size), was_used_(was_used) {}

  StaticTlsArea* area_;
  int64_t offset_;
  size_t size_;
  bool was_used_;
};

}  // namespace dlgraft::runtime
