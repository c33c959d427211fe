#include <dlgraft/exceptions.h>

#include "api/boundary.h"
#include "windows/runtime.h"

using namespace dlgraft;

dlgraft_status dlgraft_guarded_call(void (*function)(void*), void* argument, dlgraft_error** error) {
  return api::reporting(error, [&]() -> Result<void> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "dlgraft_guarded_call: the function is NULL");
    return windows::windows_runtime().guarded_call([&] { function(argument); });
  });
}

uint32_t dlgraft_last_exception_code() { return windows::windows_runtime().last_exception_code(); }

dlgraft_status dlgraft_set_hardware_exceptions(bool enabled, dlgraft_error** error) {
  return api::reporting(error, [&] { return windows::windows_runtime().set_hardware_exceptions(enabled); });
}
