#pragma once

#include <dlgraft/exceptions.h>

#include "support/dlls.h"
#include "support/expect.h"

namespace dlgraft::test {

// The message of the exception that ends `action`. Empty if it returns.
template <typename Action>
std::string exception_from(Action action) {
  dlgraft_error* error = nullptr;
  const dlgraft_status status =
      dlgraft_guarded_call([](void* erased) { (*static_cast<Action*>(erased))(); }, &action, &error);
  EXPECT_EQ(status, dlgraft_error_code(error));
  if (status == DLGRAFT_OK) return "";
  EXPECT_EQ(status, DLGRAFT_ERROR_EXCEPTION);
  return DllFailure(error).what();
}

inline std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

// A test with seh_escapes.dll loaded, which a callback can reach too.
class WithEscapes : public testing::Test {
 public:
  static inline const LoadedDll* current = nullptr;

 protected:
  WithEscapes() { current = &dll; }

  template <typename... Arguments>
  std::string exception_of(const char* function, Arguments... arguments) const {
    return exception_from([&] { dll.call(function, arguments...); });
  }

  // A function of the host, for the DLL to call.
  template <void (*function)()>
  static void* callback() {
    return dlgraft_wrap_callback(reinterpret_cast<void*>(&with_windows_convention<function>), nullptr);
  }

  LoadedDll dll{dll_path("seh_escapes")};

 private:
  template <void (*function)()>
  static DLGRAFT_WINAPI void with_windows_convention() {
    function();
  }
};

}  // namespace dlgraft::test
