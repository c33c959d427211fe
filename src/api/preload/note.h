// What the processes under `dlgraft run --report` tell the reporter, a process that the command leaves beside them.
// They reopen its pipe for each load, and so hold no descriptor that the program could close or reuse.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dlgraft::preload {

// "/proc/PID/fd/N"
inline constexpr size_t longest_notes_path = 47;

// Smaller than PIPE_BUF, so that the notes of several writers do not mix.
struct Note {
  // A load's line of the report may take several notes, of which the last is `load`. They share its two times.
  enum class Kind : uint8_t { part_of_line, load, end_of_program };

  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  Kind kind = Kind::load;
  uint8_t text_size = 0;  // zero where the process has written the line itself
  char text[238] = {};
};

}  // namespace dlgraft::preload
