// What the glibc platform has learnt of the process.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <atomic>

#include "platform/platform.h"

namespace dlgraft::platform::glibc {

struct State {
  ProgramArguments arguments;

  std::atomic<SystemSymbolFinder*> find_symbol = nullptr;
  // glibc's own, once they are known. dlgraft may share its GOT with an unwinder, and must not call through the slots
  // that it redirects there.
  std::atomic<decltype(&dl_iterate_phdr)> iterate_phdr = &dl_iterate_phdr;
  std::atomic<int (*)(void*, dl_find_object*)> find_object = &_dl_find_object;
  std::atomic<void* (*)(const elf::TlsIndex*)> tls_get_addr = nullptr;

  // In the child of a fork that came in the middle of another thread's dlopen or dlclose. glibc would abort at the
  // next, and may still list a module that it has unmapped.
  bool is_list_torn = false;
  const char* unmapped_module_name = nullptr;

  r_debug_extended* system_debug = nullptr;
  r_debug_extended own_debug{};
  std::atomic<bool> has_debugger_missed_a_change = false;
};
inline constinit State state;
// How many times this thread has taken the list lock through dlgraft, or is about to.
inline constinit thread_local unsigned own_list_locks = 0;
// Whether it is in a step of such a walk, and so has the lock for certain.
inline constinit thread_local bool holds_list_lock = false;

// A symbol of the module at an address, read without the loader's records, which take the list lock to make.
SystemSymbol read_symbol(Address in_module, std::string_view name);
// The list of the default namespace, and whether it is being changed. Null if the program has no DT_DEBUG.
const r_debug* live_debug();
// Where ld.so lies. Zero in a static program.
Address system_loader_base();
// Whether this very thread may have been interrupted half way into or out of glibc's list lock.
bool is_list_lock_half_taken();

// Null in a static program, whose export table has dlgraft's own functions in place of the system loader's.
template <typename T>
T* system_symbol(std::string_view name) {
  return has_export_table() ? nullptr : pointer_to<T>(state.find_symbol.load()(name).address);
}

}  // namespace dlgraft::platform::glibc
