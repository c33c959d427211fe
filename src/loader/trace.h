// DLGRAFT_DEBUG=libs,bindings,timing,calls, and the clock behind a library's phase times.
#pragma once

#include <dlgraft/dlgraft.h>

#include "base/text.h"

namespace dlgraft::loader {

class Library;

enum class Topic : uint8_t { libs = 1, bindings = 2, timing = 4, calls = 8 };

bool is_traced(Topic topic);
[[gnu::cold]] void write_trace(std::initializer_list<TextPiece> pieces) noexcept;

template <typename... Pieces>
void trace(Topic topic, const Pieces&... pieces) {
  if (is_traced(topic)) [[unlikely]] {
    write_trace({TextPiece(pieces)...});
  }
}

// Times the phases of a load. It reads no clock unless the options or DLGRAFT_DEBUG ask for timing.
class Stopwatch {
 public:
  explicit Stopwatch(bool is_wanted);

  void restart();
  // Adds the time since the last lap or restart to one of the library's phases.
  void lap(Library& library, dlgraft_phase phase);
  uint64_t lap_ns();

 private:
  bool is_running_;
  uint64_t last_ns_ = 0;
};

void trace_timing(const Library& library);

}  // namespace dlgraft::loader
