#pragma once

#include <cstdlib>

#include "hosts/host.h"
#include "support/process.h"

namespace dlgraft::test {

using Words = std::vector<std::string>;

inline const std::string counter = plugin_path("v1/libcounter.so.1");
inline const std::string other_counter = plugin_path("v2/libcounter.so.1");
// It needs libcounter.so.1, and has no run path.
inline const std::string user = plugin_path("libuser.so");

inline std::string dll(const std::string& name) { return fixture_path("windows/" + name + ".dll"); }

template <typename... Arguments>
int call_dll(const Library& library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int(DLGRAFT_WINAPI*)(Arguments...)>(library.symbol<void>(name).value().get())(arguments...);
}

// Through libuser.so's dlopen.
inline void* opened_by(const Library& library, const std::string& name) {
  return call<void*>(library, "user_open", name.c_str());
}

// Of the counter that has the handle; zero for null.
inline int version_in(const Library& opener, void* handle) {
  if (handle == nullptr) return 0;
  return reinterpret_cast<int (*)()>(call<void*>(opener, "user_find", handle, "counter_version"))();
}

class Archives : public testing::Test {
 protected:
  // The cross toolchain has no zlib.
  Archives() {
    if (is_emulated()) setenv("LD_LIBRARY_PATH", output_path("debian/lib").c_str(), 1);
  }

  // Runs fixtures/archives/pack.py, and gives the archive's path.
  std::string pack(Words arguments, const std::string& name = "app.zip") const {
    arguments.insert(arguments.begin(), {"python3", source_path("fixtures/archives/pack.py"), folder_ / name});
    const Finished packed = run(arguments);
    EXPECT_EQ(packed.status, 0) << packed;
    return folder_ / name;
  }

  Library open(const std::string& path) const { return Library::load(path, options_).value(); }

  Error failure(const std::string& path) const {
    const auto library = Library::load(path, options_);
    if (library) throw std::runtime_error(path + " has loaded");
    return library.error();
  }

  TemporaryFolder folder_;
  Options options_ = in_new_namespace();
};

}  // namespace dlgraft::test
