#include "link/interposers.h"

namespace dlgraft::link {
namespace {

struct InterposedName {
  constexpr InterposedName(std::string_view text, Interposer which)
      : hash(elf::gnu_hash_bytewise(text)), interposer(which) {
    text.copy(name, text.size());
  }

  uint32_t hash;
  Interposer interposer;
  char name[27] = {};
};

constexpr InterposedName interposed_names[] = {
    {"__tls_get_addr", Interposer::tls_get_addr},
    {"__cxa_thread_atexit", Interposer::thread_atexit},
    {"__cxa_thread_atexit_impl", Interposer::thread_atexit},
    {"_dl_find_object", Interposer::find_object},
    {"dl_iterate_phdr", Interposer::iterate_phdr},
    {"dlopen", Interposer::dlopen},
    {"dlmopen", Interposer::dlmopen},
    {"dlsym", Interposer::dlsym},
    {"dlvsym", Interposer::dlvsym},
    {"dlclose", Interposer::dlclose},
    {"dlerror", Interposer::dlerror},
    {"dladdr", Interposer::dladdr},
    {"dladdr1", Interposer::dladdr1},
    {"dlinfo", Interposer::dlinfo},
    {"backtrace_symbols", Interposer::backtrace_symbols},
    {"backtrace_symbols_fd", Interposer::backtrace_symbols_fd},
};

// Every import from the host is asked about, so one bit test rules most of them out.
constexpr uint64_t interposed_hash_bits = [] {
  uint64_t bits = 0;
  for (const InterposedName& entry : interposed_names) bits |= uint64_t{1} << entry.hash % 64;
  return bits;
}();

}  // namespace

std::optional<Interposer> find_interposer(const elf::SymbolQuery& query) {
  if ((interposed_hash_bits >> query.hash % 64 & 1) == 0) return std::nullopt;
  for (const InterposedName& entry : interposed_names) {
    if (entry.hash == query.hash && query.name == entry.name) return entry.interposer;
  }
  return std::nullopt;
}

std::string_view name_of(Interposer interposer) {
  return std::ranges::find(interposed_names, interposer, &InterposedName::interposer)->name;
}

}  // namespace dlgraft::link
