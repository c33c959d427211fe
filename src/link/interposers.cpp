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

constexpr InterposedHashes hashes_of_names() {
  InterposedHashes hashes;
  for (const InterposedName& entry : interposed_names) hashes.add(entry.hash);
  return hashes;
}

}  // namespace

constinit const InterposedHashes interposed_hashes = hashes_of_names();

std::optional<Interposer> find_interposer_past_filter(const elf::SymbolQuery& query) {
  for (const InterposedName& entry : interposed_names) {
    if (entry.hash == query.hash && query.name == entry.name) return entry.interposer;
  }
  return std::nullopt;
}

std::string_view name_of(Interposer interposer) {
  return std::ranges::find(interposed_names, interposer, &InterposedName::interposer)->name;
}

}  // namespace dlgraft::link
