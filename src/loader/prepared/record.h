// Watches a plain load, and makes a prepared image of it.
#pragma once

#include <memory>

#include "link/relocate.h"
#include "link/search.h"
#include "loader/prepared/format.h"

namespace dlgraft::loader {
class MappedLibrary;
}

namespace dlgraft::loader::prepared {

// A file to be written. Its pages are those of the live libraries.
struct ImageContents {
  std::string metadata;  // with its padding
  std::vector<Bytes> pages;
  std::vector<uint64_t> zeros;  // for `pages` to point into
  uint64_t size = 0;
  int64_t modified_seconds = 0;
};

class Recording : Pinned {
 public:
  explicit Recording(uint64_t key);
  ~Recording();

  // A group goes to an address drawn at random, far from where the system puts mappings, so that it is free next time.
  Address next_address(const elf::Layout& layout);
  link::Observer& add_member(MappedLibrary& library, link::Objects providers);
  // Fails for a group that cannot be prepared.
  Result<ImageContents> contents(uint64_t scope_digest, link::Search& search);
  // File times move in ticks. Until the one in which a library was last changed is over, it could be changed again and
  // keep its stamp.
  void outwait_clock_tick() const;

 private:
  class MemberRecorder;

  uint64_t key_;
  Address next_address_;
  std::vector<std::unique_ptr<MemberRecorder>> members_;
};

}  // namespace dlgraft::loader::prepared
