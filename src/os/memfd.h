// Files in memory to map code from. Once sealed, nobody can change them.
#pragma once

#include "base/bytes.h"
#include "os/file.h"

namespace dlgraft::os {

class Memfd {
 public:
  // `size` zeros, which take no memory. /proc/PID/maps shows the name. Fails where the system forbids memfds, or code
  // in them.
  static Result<Memfd> for_code(std::string_view name, uint64_t size);

  // Both are whole pages.
  Result<void> write(FileOffset offset, Bytes pages) const;
  Result<File> seal() &&;

 private:
  explicit Memfd(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace dlgraft::os
