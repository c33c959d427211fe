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
  // The rest deal with handlers that the C library calls later. They are interposed only where the C library cannot
  // forget the handlers of an unloaded library (platform::keeps_handlers_for_good).
  cxa_atexit,
  cxa_finalize,
  atexit,
  at_quick_exit,
  pthread_atfork,
  pthread_key_create,
  pthread_key_delete,
  tss_create,
  tss_delete,
  last = tss_delete,
};

// A Bloom filter of the interposed names, since every import from the host is tested against them.
struct InterposedHashes {
  constexpr void add(uint32_t hash) {
    low |= uint64_t{1} << hash % 64;
    high |= uint64_t{1} << hash / 64 % 64;
  }
  bool may_have(uint32_t hash) const { return (low >> hash % 64 & high >> hash / 64 % 64 & 1) != 0; }

  uint64_t low = 0;
  uint64_t high = 0;
};
extern const InterposedHashes interposed_hashes;
std::optional<Interposer> find_interposer_past_filter(const elf::SymbolQuery& query);

// The interposer for a symbol, if it has one.
inline std::optional<Interposer> find_interposer(const elf::SymbolQuery& query) {
  return interposed_hashes.may_have(query.hash) ? find_interposer_past_filter(query) : std::nullopt;
}
// A symbol that the interposer replaces. Some replace more than one.
std::string_view name_of(Interposer interposer);
constexpr bool is_about_handlers(Interposer interposer) { return interposer >= Interposer::cxa_atexit; }
constexpr bool is_of_dlopen_family(Interposer interposer) {
  return interposer >= Interposer::dlopen && interposer <= Interposer::dlinfo;
}

inline bool is_interposed(std::string_view symbol) { return find_interposer(elf::SymbolQuery(symbol)).has_value(); }

}  // namespace dlgraft::link
