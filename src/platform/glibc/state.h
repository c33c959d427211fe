// What the glibc platform has learnt of the process.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include "platform/platform.h"

namespace dlgraft::platform::glibc {

struct State {
  ProgramArguments arguments;

  SystemSymbolFinder* find_symbol = nullptr;
  // glibc's own, once they are known. dlgraft may share its GOT with an unwinder, and must not call through the slots
  // that it redirects there.
  decltype(&dl_iterate_phdr) iterate_phdr = &dl_iterate_phdr;
  int (*find_object)(void*, dl_find_object*) = &_dl_find_object;
  void* (*tls_get_addr)(const elf::TlsIndex*) = nullptr;

  r_debug_extended* system_debug = nullptr;
  r_debug_extended own_debug{};
};
inline constinit State state;

// Null in a static program, whose export table has dlgraft's own functions in place of the system loader's.
template <typename T>
T* system_symbol(std::string_view name) {
  return has_export_table() ? nullptr : pointer_to<T>(state.find_symbol(name).address);
}

}  // namespace dlgraft::platform::glibc
