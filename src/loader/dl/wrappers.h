// A program, a preloaded library or one that the program is linked to may define dlopen or the like itself, and pass
// each call on to the next definition. Under `dlgraft run` that chain ends in dlgraft, so loaded code's calls can go
// down it too. Elsewhere it takes the relays of relays.h to make it so.
#pragma once

#include <tuple>

#include "link/interposers.h"

namespace dlgraft::loader::dl {

// Whether this copy of dlgraft has the plain names in the global scope. The preload library replaces this function.
// These three need no lock.
bool is_preloaded() noexcept;
// The first wrapper in the global scope, and the first that comes after dlgraft's own definition. Zero if there is
// none.
Address first_wrapper(link::Interposer function) noexcept;
Address later_wrapper(link::Interposer function) noexcept;

constexpr bool is_lookup(link::Interposer function) {
  return function == link::Interposer::dlsym || function == link::Interposer::dlvsym;
}

// While a wrapper runs: whose call it is passing on, and so whose namespace, policy and scope apply. `handle` and
// `name` are the arguments of a lookup.
class WrappedCall : Pinned {
 public:
  WrappedCall(link::Interposer function, Address caller, const void* handle = nullptr, const char* name = nullptr,
              bool is_end = false);
  ~WrappedCall();

  // For dlgraft's own end of the chain, which is to keep one for as long as it works: what the call then runs, such as
  // initialisers, is no part of the wrapper.
  static WrappedCall end(link::Interposer function, Address caller, const void* handle = nullptr,
                         const char* name = nullptr) {
    return {function, caller, handle, name, true};
  }

  // Whether this thread is in a wrapper, and whether such a call from there is the one that the wrapper was given.
  static bool is_running();
  static bool is_passing_on(link::Interposer function, const void* handle = nullptr, const char* name = nullptr);

  Address caller() const { return caller_; }

 private:
  link::Interposer function_;
  Address caller_;
  const void* handle_;
  const char* name_;
  const WrappedCall* outer_;
};

// Calls `wrapper`, or if that is zero, `function` itself.
template <typename Returned, typename... Parameters>
Returned call_wrapped(Address wrapper, link::Interposer which, Returned (*function)(Address, Parameters...),
                      Address caller, std::type_identity_t<Parameters>... arguments) {
  if (wrapper == Address()) return function(caller, arguments...);
  const auto begin = [&](auto first, auto... rest) {
    if constexpr (std::is_same_v<decltype(first), void*>) {
      return WrappedCall(which, caller, first, std::get<0>(std::tuple(rest..., nullptr)));
    } else {
      return WrappedCall(which, caller);
    }
  };
  const WrappedCall call = begin(arguments...);
  return pointer_to<Returned(Parameters...)>(wrapper)(arguments...);
}

}  // namespace dlgraft::loader::dl
