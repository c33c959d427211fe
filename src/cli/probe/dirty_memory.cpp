#include "cli/probe/dirty_memory.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>

namespace dlgraft::probe {

// Private_Dirty also counts a file's own pages while they wait to be written to disk, as after a build. What a process
// writes to a mapped file becomes anonymous memory, which therefore bounds the count. A memfd is memory throughout.
long private_dirty_bytes() {
  FILE* const file = std::fopen("/proc/self/smaps", "re");
  if (file == nullptr) return 0;
  long total_kib = 0;
  long dirty_kib = 0;
  bool is_memfd = false;
  for (char line[PATH_MAX + 128]; std::fgets(line, sizeof line, file) != nullptr;) {
    is_memfd = is_memfd || std::strstr(line, " /memfd:") != nullptr;
    std::sscanf(line, "Private_Dirty: %ld", &dirty_kib);
    if (long anonymous_kib = 0; std::sscanf(line, "Anonymous: %ld", &anonymous_kib) == 1) {
      total_kib += is_memfd ? dirty_kib : std::min(dirty_kib, anonymous_kib);
      is_memfd = false;
    }
  }
  std::fclose(file);
  return total_kib * 1024;
}

}  // namespace dlgraft::probe
