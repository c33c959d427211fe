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
  last = dlinfo,
};

// The interposer for a symbol, if it has one.
std::optional<Interposer> find_interposer(const elf::SymbolQuery& query);

inline bool is_interposed(std::string_view symbol) { return find_interposer(elf::SymbolQuery(symbol)).has_value(); }

}  // namespace dlgraft::link
