// A program, a preloaded library or one that the program is linked to may define dlopen or the like itself, and pass
// each call on to the next definition. Under `dlgraft run` that chain ends in dlgraft, so loaded code's calls can go
// down it too. Elsewhere it ends in the system loader, which must never get them.
#pragma once

#include "link/interposers.h"

namespace dlgraft::loader::dl {

// Whether this copy of dlgraft has the plain names in the global scope. The preload library replaces this function.
// These three need no lock.
bool is_preloaded() noexcept;
// The first wrapper in the global scope, and the first that comes after dlgraft's own definition. Zero if there is
// none.
Address first_wrapper(link::Interposer function) noexcept;
Address later_wrapper(link::Interposer function) noexcept;

// While a wrapper runs: whose call it is passing on, and so whose namespace, policy and scope apply.
class WrappedCall : Pinned {
 public:
  // `first` and `second` are the call's arguments.
  WrappedCall(link::Interposer function, Address caller, uint64_t first, uint64_t second = 0, uint64_t third = 0);
  ~WrappedCall();

  // For dlgraft's own end of the chain, which is to keep one for as long as it works: what the call then runs, such as
  // initialisers, is no part of the wrapper.
  static WrappedCall end(link::Interposer function, Address caller, const void* handle = nullptr,
                         const char* name = nullptr) {
    return {function, caller, address_of(handle).value, address_of(name).value, true};
  }

  Address caller() const { return caller_; }

 private:
  WrappedCall(link::Interposer function, Address caller, uint64_t first, uint64_t second, bool is_end);
  bool is_passed_on_by(const WrappedCall& inner) const;

  link::Interposer function_;
  Address caller_;
  uint64_t handle_;
  uint64_t name_;
  const WrappedCall* outer_;
};

// Calls `wrapper`, or if that is zero, `function` itself.
template <typename Returned, typename... Parameters>
Returned call_wrapped(Address wrapper, link::Interposer which, Returned (*function)(Address, Parameters...),
                      Address caller, std::type_identity_t<Parameters>... arguments) {
  if (wrapper == Address()) return function(caller, arguments...);
  const auto word_of = []<typename T>(T argument) {
    if constexpr (std::is_pointer_v<T>) {
      return address_of(argument).value;
    } else {
      return static_cast<uint64_t>(argument);
    }
  };
  const WrappedCall call(which, caller, word_of(arguments)...);
  return pointer_to<Returned(Parameters...)>(wrapper)(arguments...);
}

}  // namespace dlgraft::loader::dl
