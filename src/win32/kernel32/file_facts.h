// A file's attributes, times and size as Windows states them, and searches of a folder.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "os/file_system.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/handles.h"

namespace dlgraft::win32 {

inline constexpr DWORD FILE_ATTRIBUTE_READONLY = 0x1, FILE_ATTRIBUTE_HIDDEN = 0x2, FILE_ATTRIBUTE_DIRECTORY = 0x10,
                       FILE_ATTRIBUTE_ARCHIVE = 0x20, FILE_ATTRIBUTE_NORMAL = 0x80,
                       FILE_ATTRIBUTE_REPARSE_POINT = 0x400;
inline constexpr DWORD IO_REPARSE_TAG_SYMLINK = 0xa000000c;

// WIN32_FILE_ATTRIBUTE_DATA, with which WIN32_FIND_DATA starts too.
struct FileFacts {
  DWORD attributes;
  FILETIME created;
  FILETIME accessed;
  FILETIME modified;
  DWORD size_high;
  DWORD size_low;

  DWORD reparse_tag() const { return attributes & FILE_ATTRIBUTE_REPARSE_POINT ? IO_REPARSE_TAG_SYMLINK : 0; }
  uint64_t size() const { return uint64_t{size_high} << 32 | size_low; }
};

FileFacts facts_from(const os::FileDetails& details);

// These take Windows paths.
std::optional<os::FileDetails> details_at(std::string_view path);
// Of the attributes, the host can keep only this one.
bool set_read_only(std::string_view path, bool read_only);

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
