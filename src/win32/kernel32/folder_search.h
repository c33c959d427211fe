// The files of a folder that match a pattern, for FindFirstFile and _findfirst.
#pragma once

#include <atomic>
#include <vector>

#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/handles.h"

namespace dlgraft::win32 {

struct FoundFile {
  FileFacts facts;
  std::u16string name;
};

class FolderSearch final : public ObjectOfKind<ObjectKind::search> {
 public:
  // The last part of `pattern` may hold wildcards. Null, with the last error set, if nothing matches.
  static std::shared_ptr<FolderSearch> start(std::string_view pattern);
  // Nothing, with ERROR_NO_MORE_FILES, at the end.
  std::optional<FoundFile> next();

 private:
  std::vector<FoundFile> found_;
  std::atomic<size_t> taken_{0};
};

}  // namespace dlgraft::win32
