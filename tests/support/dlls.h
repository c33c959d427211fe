// Loading and calling DLLs in tests.
#pragma once

#include <dlgraft/windows.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "support/files.h"

namespace dlgraft::test {

// There the system's DLLs are all present, and a thread's last error is the host's too.
#ifdef _WIN32
inline constexpr bool is_on_windows = true;
#else
inline constexpr bool is_on_windows = false;
#endif

inline std::string dll_path(std::string_view name) { return fixture_path("windows/" + std::string(name) + ".dll"); }

// Options with a namespace of their own, so that each test starts afresh.
class DllOptions {
 public:
  DllOptions() : options_(dlgraft_options_new(), dlgraft_options_free) {
    dlgraft_namespace* space = dlgraft_namespace_new();
    dlgraft_options_set_namespace(*this, space);
    dlgraft_namespace_free(space);
  }
  operator dlgraft_options*() const { return options_.get(); }

 private:
  std::shared_ptr<dlgraft_options> options_;
};

struct DllFailure : std::runtime_error {
  explicit DllFailure(dlgraft_error* error)
      : runtime_error(dlgraft_error_message(error)), code(dlgraft_error_code(error)) {
    dlgraft_error_free(error);
  }
  dlgraft_status code;
};

// Throws DllFailure where dlgraft reports an error.
class LoadedDll {
 public:
  explicit LoadedDll(const std::string& path, const dlgraft_options* options = DllOptions()) {
    dlgraft_error* error = nullptr;
    dlgraft_library* library = dlgraft_load_library(path.c_str(), options, &error);
    if (library == nullptr) throw DllFailure(error);
    library_.reset(library, dlgraft_free_library);
  }
  explicit LoadedDll(dlgraft_library* library) : library_(library, dlgraft_free_library) {
    if (library == nullptr) throw std::runtime_error("the load failed");
  }

  operator dlgraft_library*() const { return library_.get(); }
  void free() { library_.reset(); }

  template <typename T = void>
  T* symbol(const char* name) const {
    dlgraft_error* error = nullptr;
    void* address = dlgraft_get_symbol(*this, name, &error);
    if (address == nullptr) throw DllFailure(error);
    return static_cast<T*>(address);
  }

  // The arguments must have the very types that the function takes.
  template <typename Returned = int, typename... Arguments>
  Returned call(const char* name, Arguments... arguments) const {
    return call_at<Returned>(symbol(name), arguments...);
  }

  template <typename Returned = int, typename... Arguments>
  static Returned call_at(void* function, Arguments... arguments) {
    return reinterpret_cast<Returned(DLGRAFT_WINAPI*)(Arguments...)>(function)(arguments...);
  }

 private:
  std::shared_ptr<dlgraft_library> library_;
};

inline LoadedDll load_bytes(const std::string& bytes, const char* name, const dlgraft_options* options = DllOptions()) {
  dlgraft_error* error = nullptr;
  dlgraft_library* library = dlgraft_load_memory(bytes.data(), bytes.size(), name, options, &error);
  if (library == nullptr) throw DllFailure(error);
  return LoadedDll(library);
}

// The error of an action that must fail.
template <typename Action>
DllFailure failure_of(Action action) {
  try {
    action();
  } catch (const DllFailure& failure) {
    return failure;
  }
  throw std::runtime_error("it succeeded");
}

inline DllFailure load_failure(const std::string& path, const dlgraft_options* options = DllOptions()) {
  return failure_of([&] { return LoadedDll(path, options); });
}

inline int thread_count() {
  const std::string status = read_file("/proc/self/status");
  return std::stoi(status.substr(status.find("Threads:") + 8));
}

// Text that compresses, but not to nothing.
inline std::string sample_text(size_t size) {
  std::string text;
  for (uint32_t state = 1; text.size() < size; state = state * 1664525 + 1013904223) {
    text += "line " + std::to_string(state >> 22) + "\n";
  }
  text.resize(size);
  return text;
}

}  // namespace dlgraft::test
