// A prepared image: the writable pages of a group of libraries, relocated for fixed addresses, and a list of the words
// in them that depend on the process.
//
//   Header | Member... | each member's path and tables | padding | each member's pages
//
// It is a cache. An image of any other version is written again, never converted.
#pragma once

#include <span>

#include "base/bytes.h"
#include "base/result.h"
#include "link/source.h"

namespace dlgraft::loader::prepared {

// Raise it with any change to this layout, or to what a relocation writes.
inline constexpr uint32_t format_version = 4;
inline constexpr std::string_view magic = "dlgprep\n";
inline constexpr std::string_view file_suffix = ".prepared";
inline constexpr uint32_t max_metadata_size = uint32_t{64} << 20;

struct Header {
  char magic[8];
  uint32_t version;
  uint32_t metadata_size;      // all before the padding
  uint64_t metadata_checksum;  // of all of that after this field
  uint64_t pages_checksum;     // too slow to check at each load
  uint64_t file_size;
  int64_t modified_seconds;  // the file is given this time, so that any later write shows
  uint64_t key;              // of all that is known before the load
  uint64_t scope_digest;     // of every library that a symbol was sought in
  link::FileStamp ld_cache;  // what each member's `is_in_ld_cache` holds for
  uint32_t page_size;
  uint32_t member_count;
};

// A run of items in the metadata.
struct Extent {
  uint32_t offset;
  uint32_t count;
};

struct Member {
  link::FileStamp file;
  uint64_t address;  // of its first page
  uint64_t pages_offset;
  uint64_t pages_size;
  Extent path;
  Extent excerpt;  // as excerpt.h has it
  Extent bindings;
  Extent places;  // those of each binding in turn
  Extent uses;    // uint16_t: the providers that it is bound to
  Extent busy_pages;
  uint32_t is_in_ld_cache;           // which gives its path for the name of its file
  uint32_t reads_shared_clocks = 0;  // of a DLL; finding out would touch all its code
};

struct Binding {
  // The symbol must be bound in the usual way: no table decides about it alone.
  static constexpr uint16_t bind_again = UINT16_MAX;
  // dlgraft stands in for the function; `provider_symbol` is a link::Interposer.
  static constexpr uint16_t interposed = UINT16_MAX - 1;

  uint32_t symbol;
  uint32_t provider_symbol;
  uint32_t place_count;
  uint16_t relocation_type;
  uint16_t provider;  // its index among the libraries that `scope_digest` covers
};

struct Place {
  uint32_t offset;  // from the first segment
  int32_t addend;
};

// Pages of which each load writes most.
struct PageRun {
  uint32_t first;  // from the member's first page
  uint32_t count;
};

// A Member, with its extents proven.
struct MemberView {
  const Member* member;
  std::string_view path;
  Bytes excerpt;
  std::span<const Binding> bindings;
  std::span<const Place> places;
  std::span<const uint16_t> uses;
  std::span<const PageRun> busy_pages;
};

struct Metadata {
  Header header;
  arena::Vector<MemberView> members;
};

// From the first bytes of a file. UNSUPPORTED is an image of another version.
Result<Header> read_header(Bytes start, uint64_t file_size);
// `bytes` are the first metadata_size of the file, aligned to 8.
Result<Metadata> read_metadata(Bytes bytes, uint64_t file_size);
uint64_t metadata_checksum(Bytes bytes);

}  // namespace dlgraft::loader::prepared
