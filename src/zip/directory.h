// A ZIP file's central directory, as a checked list of its entries. Errors give the cause; the caller names the file.
#pragma once

#include <span>

#include "base/bytes.h"
#include "base/function_ref.h"
#include "base/result.h"
#include "zip/format.h"

namespace dlgraft::zip {

// Fills the buffer, or fails.
using Read = FunctionRef<Result<void>(FileOffset, std::span<std::byte>)>;

struct Entry {
  enum class Kind : uint8_t { file, folder, link };

  std::string_view name;  // with no slash at either end
  Kind kind;
  bool is_encrypted;
  Method method;
  uint32_t crc;
  uint64_t packed_size;
  uint64_t size;
  uint64_t header_offset;  // as stated, and so without any bytes in front of the archive
};

template <typename... Pieces>
[[gnu::cold]] Error damaged(const Pieces&... pieces) {
  return bad_image("the archive is damaged: ", pieces...);
}

class Directory {
 public:
  static Result<Directory> read(Read read, uint64_t file_size);

  // Sorted by name.
  std::span<const Entry> entries() const { return entries_; }
  // Of several with one name, the last, which is the one that unpacking would leave. Null if there is none.
  const Entry* find(std::string_view name) const;
  // All that lie below a folder, at any depth. The top is "".
  std::span<const Entry> below(std::string_view folder) const;
  bool is_bundle() const { return is_bundle_; }

  // Where the entry's packed_size bytes start. It fails for an entry that dlgraft cannot unpack.
  Result<FileOffset> locate_data(const Entry& entry, Read read) const;

 private:
  Result<void> parse_records(uint64_t size);

  arena::Buffer records_;
  arena::Vector<Entry> entries_;
  FileOffset archive_start_;
  FileOffset directory_start_;
  bool is_bundle_ = false;
};

}  // namespace dlgraft::zip
