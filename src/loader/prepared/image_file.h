#pragma once

#include "loader/prepared/format.h"
#include "os/memory.h"

namespace dlgraft::loader::prepared {

// Fails if the folder exists, and anyone but this user and root could write to it. Whoever can write a prepared image
// can run code in the process.
Result<void> check_folder(const std::string& folder);
// Whether this process may read and write images there.
bool may_use_folder(const std::string& folder);
// Whether a prepared image can be made of this library. If not, DLGRAFT_DEBUG=libs prints the reason.
bool can_have_image(const link::Source& library);

// Where the image of a library is kept, for the loads that have this key.
arena::String image_path(std::string_view folder, std::string_view library_path, uint64_t key);

// An open image that is trusted, whole, and untouched since it was written.
class ImageFile {
 public:
  static Result<ImageFile> open(const char* path);

  const os::File& file() const { return file_; }
  const Header& header() const { return metadata_.header; }
  std::span<const MemberView> members() const { return metadata_.members; }

 private:
  Result<Bytes> copy_start(size_t size);
  Result<Bytes> fetch_metadata(Bytes start, size_t size);

  os::File file_;
  // One of these holds the metadata.
  arena::Buffer copy_;
  os::Mapping mapping_;
  Metadata metadata_;
};

}  // namespace dlgraft::loader::prepared
