// A file's attributes, times and size as Windows states them.
#pragma once

#include <optional>
#include <string>

#include "os/file_system.h"
#include "win32/kernel32/file_time.h"

namespace dlgraft::win32 {

inline constexpr DWORD FILE_ATTRIBUTE_READONLY = 0x1, FILE_ATTRIBUTE_DIRECTORY = 0x10, FILE_ATTRIBUTE_ARCHIVE = 0x20,
                       FILE_ATTRIBUTE_NORMAL = 0x80, FILE_ATTRIBUTE_REPARSE_POINT = 0x400;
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
  uint64_t size() const { return joined(size_low, size_high); }
};

// The read-only attribute, from a file's permissions.
inline bool forbids_writing(uint32_t permissions) { return (permissions & 0222) == 0; }

FileFacts facts_from(const os::FileDetails& details);
// A link is marked as one, so that a walk of a tree can stay out of it, and otherwise looks like what it leads to.
std::optional<os::FileDetails> details_of_name(const std::optional<std::string>& host_path);
std::optional<FileFacts> facts_of_name(const std::optional<std::string>& host_path);
std::optional<os::FileDetails> details_of_handle(HANDLE handle);

// These take Windows paths.
std::optional<os::FileDetails> details_at(std::string_view path);
// Of the attributes, the host can keep only this one.
bool set_read_only(std::string_view path, bool read_only);
bool copy_file(std::string_view from, std::string_view to, bool replace);

// `source` is a path of the host, and `to` one of Windows.
enum class Replace : uint8_t { never, if_unused, always };
bool rename_host_file(const std::string& source, std::string_view to, Replace replace);
bool link_host_file(const std::string& source, std::string_view to, bool replace);

class FileObject;
bool set_read_only(const FileObject& file, bool read_only);
// Zero and the negative values leave a time as it is.
bool set_times(const FileObject& file, int64_t accessed, int64_t modified);

}  // namespace dlgraft::win32
