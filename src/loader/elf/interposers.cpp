#include "loader/elf/interposers.h"

#include "loader/dl/dl.h"
#include "loader/elf/mapped_library.h"
#include "loader/elf/thread_destructors.h"

namespace dlgraft::loader {
namespace {

// The two entries to a function of up to three word-sized arguments, after the address of its caller.
template <auto function>
struct WithCaller;

template <typename Returned, typename... Parameters, Returned (*function)(Address, Parameters...)>
struct WithCaller<function> {
  static Returned by_stub(uint64_t first, uint64_t second, uint64_t third, const Stub* stub) {
    const uint64_t words[] = {first, second, third};
    return [&]<size_t... index>(std::index_sequence<index...>) {
      return function(stub->library->start(), from_word<Parameters>(words[index])...);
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

Address interposer_for(link::Interposer interposer, MappedLibrary* caller) {
  switch (interposer) {
    case link::Interposer::tls_get_addr:
      return address_of(&runtime::tls_get_addr);
    case link::Interposer::thread_atexit:
      return address_of(&add_thread_destructor);
    case link::Interposer::find_object:
      return address_of(&runtime::find_object);
    case link::Interposer::iterate_phdr:
      return address_of(&runtime::iterate_phdr);
    case link::Interposer::dlopen:
      return WithCaller<dl::open>::entry_for(caller);
    case link::Interposer::dlmopen:
      return WithCaller<dl::open_in>::entry_for(caller);
    case link::Interposer::dlsym:
      return WithCaller<dl::symbol>::entry_for(caller);
    case link::Interposer::dlvsym:
      return WithCaller<dl::versioned_symbol>::entry_for(caller);
    case link::Interposer::dlclose:
      return WithCaller<dl::close>::entry_for(caller);
    case link::Interposer::dlerror:
      return address_of(&dl::error);
    case link::Interposer::dladdr:
      return address_of(&dl::address);
    case link::Interposer::dladdr1:
      return address_of(&dl::address_extra);
    case link::Interposer::dlinfo:
      break;
  }
  return address_of(&dl::info);
}

}  // namespace dlgraft::loader
