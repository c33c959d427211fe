// The functions of Windows that dlgraft stands in for in its own DLLs' imports, because the system's know nothing of
// those DLLs. Each passes on to the system what is not about them. Nothing of the system's is patched.
#pragma once

#include "platform/windows/system.h"
#include "windows/runtime.h"

namespace dlgraft::windows {

using CallerNote = WindowsRuntime::CallerNote;

struct Interposer {
  template <typename Function>
  Interposer(std::string_view exported, Function* own, bool is_told_of_caller = false)
      : name(exported), function(reinterpret_cast<void*>(own)), needs_caller(is_told_of_caller) {}

  std::string_view name;
  void* function;
  bool needs_caller;  // then its fourth argument is a CallerNote
};

struct Failed {
  explicit Failed(DWORD code) { SetLastError(code); }
  template <typename T>
  operator T() const {
    return T();
  }
};

// No exception may reach a DLL.
template <typename Body>
auto or_out_of_memory(const Body& body) -> decltype(body()) try {
  return body();
} catch (const std::bad_alloc&) {
  return Failed(ERROR_NOT_ENOUGH_MEMORY);
}

// One list for each file that has some.
std::span<const Interposer> module_interposers();
std::span<const Interposer> process_interposers();
std::span<const Interposer> throw_interposers();
inline bool starts_threads(std::string_view name) { return name == "CreateThread" || name == "_beginthreadex"; }
// For such a function of any DLL. Null in a process with very many C runtimes.
const Interposer* thread_interposer(void* system);
void with_started_threads_held(FunctionRef<void()> body);

// Whoever has a DLL of dlgraft's may ask.
Loader& served_loader();
bool has_served_loader();

// The DLL of dlgraft's whose handle that is.
inline std::optional<ModuleView> view_of(const void* handle) {
  const auto view = served_loader().module_at(address_of(handle));
  return view && view->handle() == handle ? view : std::nullopt;
}

}  // namespace dlgraft::windows
