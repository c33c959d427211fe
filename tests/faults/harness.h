// Each test does its work in a child, so the suite's own process never uses dlgraft, and every child starts cold.
#pragma once

#include <functional>
#include <iosfwd>

#include "faults/injection.h"
#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {

// Fails the test if `body` fails it, dies or hangs. Gives what `body` returns, or false after a failure.
bool ask_child(const std::function<bool()>& body);
void in_child(const std::function<void()>& body);

// For the rest of the process: this much more address space, and this much processor time.
void cap_memory_and_time(size_t megabytes, unsigned seconds);

struct Footprint {
  static Footprint now();

  size_t heap_bytes = 0;
  size_t mapped_bytes = 0;  // apart from the heap and the stack
  size_t descriptors = 0;

  friend bool operator==(const Footprint&, const Footprint&) = default;
  friend std::ostream& operator<<(std::ostream& stream, const Footprint& footprint);
};

inline std::string plugin_path() { return fixture_path("faults/libplugin.so"); }
inline std::string plugin_dll_path() { return dll_path("faults_plugin"); }

// Of either plugin: 42 if it is sound.
int answer_of(dlgraft_library* plugin);

// Emulation is some twenty times slower.
inline size_t scaled(size_t native_count) { return is_emulated() ? native_count / 20 : native_count; }

}  // namespace dlgraft::test
