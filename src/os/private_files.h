// Files and folders that only their owner may use, whatever the umask.
#pragma once

#include "os/file.h"

namespace dlgraft::os {

// With the folders above it. One that exists is left as it is.
Result<void> make_private_directories(const std::string& path);
// For writing. It fails if the name exists.
Result<File> create_private_file(const char* path);
// For cleaning up: it needs no memory, and reports nothing.
void discard_file(const char* path) noexcept;
// RLIMIT_FSIZE: writing past this size would raise SIGXFSZ.
uint64_t largest_writable_file();

}  // namespace dlgraft::os
