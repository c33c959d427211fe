// The test program as a host of the plugins in fixtures/hosts.
#pragma once

#include <dlgraft/dlgraft.hpp>

#include "support/expect.h"
#include "support/files.h"

// The program exports it. client.c calls it.
extern "C" void host_note(const char* event);

namespace dlgraft::test {

// What host_note has been told since the last call.
std::string take_notes();

inline std::string plugin_path(const std::string& name) { return fixture_path("hosts/" + name); }

// A failed load throws, and so ends the test with its message.
inline Library load(const std::string& name, const Options& options = {}) {
  return Library::load(plugin_path(name), options).value();
}

inline Library load_bytes(const std::string& bytes, CString name, const Options& options = {}) {
  return Library::load_memory(bytes.data(), bytes.size(), name, options).value();
}

inline Options in_new_namespace() { return std::move(Options().set_namespace(Namespace())); }

template <typename Returned = int, typename... Arguments>
Returned call(const Library& library, const char* name, Arguments... arguments) {
  return library.symbol<Returned(Arguments...)>(name).value()(arguments...);
}

inline bool is_mapped(const std::string& name) { return read_file("/proc/self/maps").find(name) != std::string::npos; }

}  // namespace dlgraft::test
