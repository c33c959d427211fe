// The test program as a host of the objects in fixtures/objects.
#pragma once

#include <dlgraft/dlgraft.hpp>

#include "support/expect.h"
#include "support/files.h"

// The program exports these.
extern "C" {
void host_note(const char* event);
int host_twice(int value);
int host_rival();
extern int host_value;
// A static musl program does not apply the relocation that another model would leave it.
[[gnu::tls_model("local-exec")]] extern thread_local int host_tls;
}

namespace dlgraft::test {

#ifdef __aarch64__
inline const std::string own_cpu = "aarch64";
#else
inline const std::string own_cpu = "x86_64";
#endif

// What host_note has been told since the last call.
std::string take_notes();

inline std::string object_path(const std::string& name) { return fixture_path("objects/" + own_cpu + "/" + name); }

// A failed load throws, and so ends the test with its message.
inline Library load(const std::string& name, const Options& options = {}) {
  return Library::load(object_path(name), options).value();
}

inline Result<Library> load_bytes(const std::string& bytes, const Options& options = {}) {
  return Library::load_memory(bytes.data(), bytes.size(), "bytes", options);
}

template <typename Returned = int, typename... Arguments>
Returned call(const Library& library, const char* name, Arguments... arguments) {
  void* const function = library.symbol<char>(name).value().get();
  return reinterpret_cast<Returned (*)(Arguments...)>(function)(arguments...);
}

// "ok", or the check in the fixture that failed.
inline std::string check(const Library& library, const char* name) { return call<const char*>(library, name); }

// That the load has failed with `status`, and a message that has each of `parts`.
testing::AssertionResult is_refused(const Result<Library>& load, dlgraft_status status,
                                    const std::vector<std::string>& parts);

// Runs llvm-ar with `options`, on copies of fixtures: each member is its name, then the fixture's.
std::string make_archive(const TemporaryFolder& folder, const std::vector<std::pair<std::string, std::string>>& members,
                         const std::vector<std::string>& options = {});

}  // namespace dlgraft::test
