#include "link/interposers.h"

#include "platform/platform.h"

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
    {"__cxa_atexit", Interposer::cxa_atexit},
    {"__cxa_finalize", Interposer::cxa_finalize},
    {"atexit", Interposer::atexit},
    {"at_quick_exit", Interposer::at_quick_exit},
    {"pthread_atfork", Interposer::pthread_atfork},
    {"pthread_key_create", Interposer::pthread_key_create},
    {"pthread_key_delete", Interposer::pthread_key_delete},
    {"tss_create", Interposer::tss_create},
    {"tss_delete", Interposer::tss_delete},
};

constexpr InterposedHashes hashes_of_names() {
  InterposedHashes hashes;
  for (const InterposedName& entry : interposed_names) {
    if (!is_about_handlers(entry.interposer) || platform::keeps_handlers_for_good) hashes.add(entry.hash);
  }
  return hashes;
}

}  // namespace

constinit const InterposedHashes interposed_hashes = hashes_of_names();

std::optional<Interposer> find_interposer_past_filter(const elf::SymbolQuery& query) {
  for (const InterposedName& entry : interposed_names) {
    if (is_about_handlers(entry.interposer) && !platform::keeps_handlers_for_good) break;
    if (entry.hash == query.hash && query.name == entry.name) return entry.interposer;
  }
  return std::nullopt;
}

std::string_view name_of(Interposer interposer) {
  return std::ranges::find(interposed_names, interposer, &InterposedName::interposer)->name;
}

}  // namespace dlgraft::link
