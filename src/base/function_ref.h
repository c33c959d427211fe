#pragma once

#include <type_traits>
#include <utility>

namespace dlgraft {

// A callable parameter that is borrowed for the length of a call, and never allocates.
template <typename Signature>
class FunctionRef;

template <typename Returned, typename... Arguments>
class FunctionRef<Returned(Arguments...)> {
 public:
  template <typename Callable>
  requires std::is_invocable_r_v<Returned, const Callable&, Arguments...> FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Arguments... arguments) -> Returned {
          return (*static_cast<const Callable*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Returned operator()(Arguments... arguments) const {
    return invoke_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Returned (*invoke_)(const void*, Arguments...);
};

}  // namespace dlgraft
