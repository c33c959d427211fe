#include <dlgraft/exceptions.h>

#include "api/boundary.h"
#include "win32/seh/faults.h"
#include "win32/seh/guard.h"

using namespace dlgraft;

dlgraft_status dlgraft_guarded_call(void (*function)(void*), void* argument, dlgraft_error** error) {
  return api::reporting(error, [&]() -> Result<void> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "dlgraft_guarded_call: the function is NULL");
    return win32::seh::guarded_call([&] { function(argument); });
  });
}

uint32_t dlgraft_last_exception_code() { return win32::seh::last_exception_code(); }

dlgraft_status dlgraft_set_hardware_exceptions(bool enabled, dlgraft_error** error) {
  return api::reporting(error, [&] { return win32::seh::translate_faults(enabled); });
}
