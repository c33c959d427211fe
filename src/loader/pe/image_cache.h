// Prepared images of DLLs. Each holds one DLL as it lies in memory once it is relocated: code and all, and before any
// import is bound. So it depends on no other DLL, no host and no option, and every load binds its imports afresh.
//
// Nothing that goes wrong with an image fails a load: the DLL is then copied from its own file.
#pragma once

#include "loader/pe/mapped_image.h"
#include "loader/transaction.h"

namespace dlgraft::loader {

// One load's use of the cache folder.
class DllImageCache {
 public:
  explicit DllImageCache(Transaction& transaction) : transaction_(transaction) {}

  // From its image if it has a sound one. Otherwise it is copied, and if it may have an image, noted for store().
  Result<std::unique_ptr<MappedImage>> map(const link::Source& source);
  // For a DLL that has been relocated, and has nothing of this process in it yet. Writes its image if that is due.
  void store(const MappedImage& image) noexcept;

 private:
  // What an image is valid for, and where it is kept.
  struct Entry {
    link::FileStamp dll;
    arena::String dll_path;
    uint64_t key;
    arena::String path;
  };
  struct Recording {
    const MappedImage* image;
    Entry entry;
    uint64_t tables_digest;  // as they were before relocation
  };

  bool may_use_image_of(const link::Source& source);
  Entry entry_for(const link::Source& source) const;
  Result<std::unique_ptr<MappedImage>> record(const link::Source& source, pe::Headers headers, Entry entry);
  Result<void> write(const Recording& recording) const;

  Transaction& transaction_;
  std::optional<bool> may_use_folder_;
  arena::Vector<Recording> recordings_;
  // A load's further DLLs follow its first, as MinGW may import data by a 32-bit offset.
  Address end_of_last_;
};

}  // namespace dlgraft::loader
