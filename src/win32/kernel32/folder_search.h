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
  os::FileDetails details;
};

class FolderSearch final : public ObjectOfKind<ObjectKind::search> {
 public:
  // The last part of `pattern` may hold wildcards. Null, with the last error set, if nothing matches.
  static std::shared_ptr<FolderSearch> start(std::string_view pattern);
  // Null only if the folder cannot be read. A link that was opened as itself has `only_dots`.
  static std::shared_ptr<FolderSearch> in_folder(const std::string& host_folder, std::u16string_view pattern,
                                                 bool only_dots = false);
  // Nothing, with ERROR_NO_MORE_FILES, at the end.
  std::optional<FoundFile> next();
  // What next() would give, or null.
  const FoundFile* peek() const { return taken_ < found_.size() ? &found_[taken_] : nullptr; }
  std::u16string_view pattern() const { return pattern_; }

 private:
  std::u16string pattern_;
  std::vector<FoundFile> found_;
  std::atomic<size_t> taken_{0};
};

}  // namespace dlgraft::win32
