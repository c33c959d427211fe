#include "loader/trace.h"

#include "loader/state.h"
#include "os/process.h"

namespace dlgraft::loader {
namespace {

constexpr unsigned is_read = 0x80;

unsigned read_topics() {
  unsigned found = is_read;
  for (std::string_view list = os::environment_variable("DLGRAFT_DEBUG"); !list.empty();) {
    const std::string_view word = take_field(list, ",: ");
    unsigned named = word == "all" ? is_read - 1 : 0;
    if (word == "libs") named = static_cast<unsigned>(Topic::libs);
    if (word == "bindings") named = static_cast<unsigned>(Topic::bindings);
    if (word == "timing") named = static_cast<unsigned>(Topic::timing);
    if (word == "calls") named = static_cast<unsigned>(Topic::calls);
    if (named == 0 && !word.empty()) {
      write_trace(
          {"DLGRAFT_DEBUG has no topic ", Untrusted{word}, "; there are libs, bindings, timing, calls and all"});
    }
    found |= named;
  }
  return found;
}

}  // namespace

bool is_traced(Topic topic) {
  std::atomic<unsigned>& topics = state.trace_topics;
  if (topics.load(std::memory_order_relaxed) == 0) topics = read_topics();
  return (topics.load(std::memory_order_relaxed) & static_cast<unsigned>(topic)) != 0;
}

void write_trace(std::initializer_list<TextPiece> pieces) noexcept {
  try {
    arena::String line = arena::concat("dlgraft[", os::process_id(), "]: ");
    append_pieces(line, pieces);
    os::write_to_stderr(line += '\n');
  } catch (const std::bad_alloc&) {
    os::write_to_stderr("dlgraft: no memory for a line of the trace\n");
  }
}

Stopwatch::Stopwatch(bool is_wanted) : is_running_(is_wanted || is_traced(Topic::timing)) { restart(); }

void Stopwatch::restart() {
  if (is_running_) last_ns_ = os::monotonic_ns();
}

uint64_t Stopwatch::lap_ns() {
  const uint64_t before = last_ns_;
  restart();
  return last_ns_ - before;
}

void Stopwatch::lap(Library& library, dlgraft_phase phase) { library.phase_ns[phase] += lap_ns(); }

void trace_timing(const Library& library) {
  const auto us = [&](dlgraft_phase phase) { return (library.phase_ns[phase] + 500) / 1000; };
  trace(Topic::timing, "timing: ", Untrusted{library.path()}, ": search ", us(DLGRAFT_PHASE_SEARCH), " us, map ",
        us(DLGRAFT_PHASE_MAP), " us, relocate ", us(DLGRAFT_PHASE_RELOCATE), " us, bind ", us(DLGRAFT_PHASE_BIND),
        " us, initialise ", us(DLGRAFT_PHASE_INITIALIZE), " us");
}

}  // namespace dlgraft::loader
