#include "loader/elf/interposers.h"

#include "loader/dl/dl.h"
#include "loader/dl/relays.h"
#include "loader/dl/wrappers.h"
#include "loader/elf/mapped_library.h"
#include "loader/elf/thread_destructors.h"

namespace dlgraft::loader {
namespace {

// The two entries to a function of up to three word-sized arguments, after the address of its caller.
template <link::Interposer which, auto function>
struct WithCaller;

template <link::Interposer which, typename Returned, typename... Parameters,
          Returned (*function)(Address, Parameters...)>
struct WithCaller<which, function> {
  static Returned by_stub(uint64_t first, uint64_t second, uint64_t third, const Stub* stub) {
    const uint64_t words[] = {first, second, third};
    return [&]<size_t... index>(std::index_sequence<index...>) {
      return through_wrapper(stub->library->start(), from_word<Parameters>(words[index])...);
    }
    (std::index_sequence_for<Parameters...>());
  }

  static Returned through_wrapper(Address caller, Parameters... arguments) {
    Address wrapper = dl::first_wrapper(which);
    if (wrapper != Address() && dl::is_relayed(which)) {
      if constexpr (which == link::Interposer::dlopen) return dl::open_through_relay(wrapper, caller, arguments...);
      if (!dl::lookups_reach_relay(which, wrapper)) wrapper = {};
    }
    return dl::call_wrapped(wrapper, which, function, caller, arguments...);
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

  static Result<Address> entry_for(MappedLibrary* caller) {
    if (caller == nullptr) return address_of(&by_return_address);
    DLGRAFT_TRY(dl::install_relays());
    return caller->stub(dlgraft_arch_call_with_context, address_of(&by_stub));
  }
};

// A null caller is the host, for which it cannot fail.
Result<Address> entry_to(link::Interposer interposer, MappedLibrary* caller) {
  const auto unless_wrapped = [&](Address own) {
    const Address wrapper = caller != nullptr ? dl::first_wrapper(interposer) : Address();
    return wrapper != Address() ? wrapper : own;
  };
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
      return WithCaller<link::Interposer::dlopen, dl::open>::entry_for(caller);
    case link::Interposer::dlmopen:
      return WithCaller<link::Interposer::dlmopen, dl::open_in>::entry_for(caller);
    case link::Interposer::dlsym:
      return WithCaller<link::Interposer::dlsym, dl::symbol>::entry_for(caller);
    case link::Interposer::dlvsym:
      return WithCaller<link::Interposer::dlvsym, dl::versioned_symbol>::entry_for(caller);
    case link::Interposer::dlclose:
      return WithCaller<link::Interposer::dlclose, dl::close>::entry_for(caller);
    case link::Interposer::dlerror:
      return unless_wrapped(address_of(&dl::error));
    case link::Interposer::dladdr:
      return unless_wrapped(address_of(&dl::address));
    case link::Interposer::dladdr1:
      return unless_wrapped(address_of(&dl::address_extra));
    case link::Interposer::backtrace_symbols:
      return unless_wrapped(address_of(&dl::backtrace_symbols));
    case link::Interposer::backtrace_symbols_fd:
      return unless_wrapped(address_of(&dl::backtrace_symbols_fd));
    case link::Interposer::dlinfo:
      return unless_wrapped(address_of(&dl::info));
    default:
      return platform::handler_function(link::name_of(interposer));
  }
}

}  // namespace

Address interposer_for(link::Interposer interposer) { return *entry_to(interposer, nullptr); }

Result<Address> interposer_for(link::Interposer interposer, MappedLibrary& caller) {
  return entry_to(interposer, &caller);
}

}  // namespace dlgraft::loader
