// The functions of the host that dlgraft interposes for loaded code, because the system's know nothing of its images.
#pragma once

#include "elf/symbols.h"

namespace dlgraft::link {

// Prepared images store these numbers.
enum class Interposer : uint8_t {
  tls_get_addr,
  thread_atexit,
  find_object,
  iterate_phdr,
  dlopen,
  dlmopen,
  dlsym,
  dlvsym,
  dlclose,
  dlerror,
  dladdr,
  dladdr1,
  dlinfo,
  backtrace_symbols,
  backtrace_symbols_fd,
  last = backtrace_symbols_fd,
};

// The interposer for a symbol, if it has one.
std::optional<Interposer> find_interposer(const elf::SymbolQuery& query);
// A name that it stands for.
std::string_view name_of(Interposer interposer);
constexpr bool is_of_dlopen_family(Interposer interposer) {
  return interposer >= Interposer::dlopen && interposer <= Interposer::dlinfo;
}

inline bool is_interposed(std::string_view symbol) { return find_interposer(elf::SymbolQuery(symbol)).has_value(); }

}  // namespace dlgraft::link
