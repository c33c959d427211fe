// Changing the tree of files, and the facts about a file that the loader has no use for.
#pragma once

#include <optional>
#include <string>

#include "os/file.h"

namespace dlgraft::os {

// Since 1970. Nanoseconds alone would not reach the dates that a file may have.
struct Timestamp {
  int64_t seconds = 0;
  uint32_t nanoseconds = 0;
};

struct FileDetails {
  FileId id;
  FileKind kind = FileKind::other;
  bool is_link = false;
  uint32_t permissions = 0;
  uint32_t link_count = 0;
  uint64_t size = 0;
  uint64_t allocated_size = 0;
  Timestamp created;  // the time of the last write, where the file system keeps none
  Timestamp accessed;
  Timestamp modified;
  Timestamp changed;
};
// Follows links.
Result<FileDetails> details_of(const char* path);
Result<FileDetails> details_of(const File& file);
// Of a link itself.
Result<FileDetails> details_of_name(const char* path);
// True of a link that leads nowhere, too.
bool name_exists(const char* path);

Result<void> make_directory(const char* path, uint32_t permissions = 0777);
Result<void> remove_directory(const char* path);
Result<void> remove_file(const char* path);
Result<void> rename_file(const char* from, const char* to, bool replace);
Result<void> make_hard_link(const char* existing, const char* path);
Result<void> make_symbolic_link(const char* target, const char* path);
Result<void> set_permissions(const char* path, uint32_t permissions);
Result<void> set_file_times(const char* path, std::optional<Timestamp> accessed, std::optional<Timestamp> modified);
Result<void> change_directory(const char* path);
// "/" if it has been removed.
std::string working_directory();

struct VolumeSpace {
  uint64_t block_size = 0;
  uint64_t total_blocks = 0;
  uint64_t free_blocks = 0;
  uint64_t usable_blocks = 0;  // free, and not reserved for root
  uint32_t longest_name = 0;
  bool read_only = false;
};
Result<VolumeSpace> volume_space(const char* path);

// The text of a small file of /proc or /sys. Empty if there is none.
std::string read_system_file(const std::string& path);

}  // namespace dlgraft::os
