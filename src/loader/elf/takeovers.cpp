#include "loader/elf/takeovers.h"

#include "link/system_libraries.h"
#include "loader/dl/dl.h"
#include "loader/elf/mapped_library.h"
#include "loader/elf/thread_destructors.h"

namespace dlgraft::loader {

struct Takeover {
  enum class Kind : uint8_t {
    tls_get_addr,
    thread_atexit,
    find_object,
    iterate_phdr,
    open,
    open_in,
    symbol,
    versioned_symbol,
    close,
    error,
    address,
    address_extra,
    info
  };

  template <size_t size>
  constexpr Takeover(const char (&text)[size], Kind what) : hash(elf::gnu_hash_bytewise(text)), kind(what) {
    std::copy_n(text, size, name);
  }

  uint32_t hash;
  Kind kind;
  char name[27] = {};
};

namespace {

using enum Takeover::Kind;

// Prepared images store places in this list.
constexpr Takeover takeovers[] = {
    {"__tls_get_addr", tls_get_addr},
    {"__cxa_thread_atexit", thread_atexit},
    {"__cxa_thread_atexit_impl", thread_atexit},
    {"_dl_find_object", find_object},
    {"dl_iterate_phdr", iterate_phdr},
    {"dlopen", open},
    {"dlmopen", open_in},
    {"dlsym", symbol},
    {"dlvsym", versioned_symbol},
    {"dlclose", close},
    {"dlerror", error},
    {"dladdr", address},
    {"dladdr1", address_extra},
    {"dlinfo", info},
};

static_assert(std::size(takeovers) == std::size(link::taken_over) &&
                  std::ranges::all_of(takeovers, [](const Takeover& entry) { return link::is_taken_over(entry.name); }),
              "the offline reports must know the same names");

constexpr uint64_t hash_filter = [] {
  uint64_t bits = 0;
  for (const Takeover& takeover : takeovers) bits |= uint64_t{1} << takeover.hash % 64;
  return bits;
}();

// The two entries to a function of up to three word-sized arguments, after the address of its caller.
template <auto function>
struct WithCaller;

template <typename Returned, typename... Parameters, Returned (*function)(Address, Parameters...)>
struct WithCaller<function> {
  static Returned by_stub(uint64_t first, uint64_t second, uint64_t third, const Stub* stub) {
    const uint64_t words[] = {first, second, third};
    return [&]<size_t... index>(std::index_sequence<index...>) {
      return function(stub->library->entry().start, from_word<Parameters>(words[index])...);
    }
    (std::index_sequence_for<Parameters...>());
  }

  static Returned by_return_address(Parameters... arguments) {
    return function(address_of(__builtin_return_address(0)), arguments...);
  }

  template <typename T>
  static T from_word(uint64_t word) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(word);
    } else {
      return static_cast<T>(word);
    }
  }

  static Address entry_for(MappedLibrary* caller) {
    if (caller != nullptr) {
      // Where the system forbids generated code, the return address has to do.
      if (const auto stub = caller->stub(dlgraft_arch_call_with_context, address_of(&by_stub))) return *stub;
    }
    return address_of(&by_return_address);
  }
};

}  // namespace

const Takeover* find_takeover(const elf::SymbolQuery& query) {
  if ((hash_filter >> query.hash % 64 & 1) == 0) return nullptr;
  for (const Takeover& takeover : takeovers) {
    if (takeover.hash == query.hash && query.name == takeover.name) return &takeover;
  }
  return nullptr;
}

uint32_t number_of(const Takeover& takeover) { return static_cast<uint32_t>(&takeover - takeovers); }

const Takeover* takeover_numbered(uint32_t number) {
  return number < std::size(takeovers) ? &takeovers[number] : nullptr;
}

Address takeover_for(const Takeover& takeover, MappedLibrary* caller) {
  switch (takeover.kind) {
    case tls_get_addr:
      return address_of(&runtime::tls_get_addr);
    case thread_atexit:
      return address_of(&add_thread_destructor);
    case find_object:
      return address_of(&runtime::find_object);
    case iterate_phdr:
      return address_of(&runtime::iterate_phdr);
    case open:
      return WithCaller<dl::open>::entry_for(caller);
    case open_in:
      return WithCaller<dl::open_in>::entry_for(caller);
    case symbol:
      return WithCaller<dl::symbol>::entry_for(caller);
    case versioned_symbol:
      return WithCaller<dl::versioned_symbol>::entry_for(caller);
    case close:
      return WithCaller<dl::close>::entry_for(caller);
    case error:
      return address_of(&dl::error);
    case address:
      return address_of(&dl::address);
    case address_extra:
      return address_of(&dl::address_extra);
    case info:
      break;
  }
  return address_of(&dl::info);
}

}  // namespace dlgraft::loader
