#include <dlgraft/exceptions.h>

#include "api/boundary.h"
#include "win32/seh/faults.h"
#include "win32/seh/guard.h"

using namespace dlgraft;

namespace {

dlgraft_status reporting(dlgraft_error** error, FunctionRef<Result<void>()> body) {
  if (error != nullptr) *error = nullptr;
  try {
    Result<void> result = body();
    if (result) return DLGRAFT_OK;
    const dlgraft_status code = result.error().code;
    if (error != nullptr) *error = new dlgraft_error{result.take_error()};
    return code;
  } catch (const std::bad_alloc&) {
    if (error != nullptr) *error = api::out_of_memory();
    return DLGRAFT_ERROR_OUT_OF_MEMORY;
  }
}

}  // namespace

dlgraft_status dlgraft_guarded_call(void (*function)(void*), void* argument, dlgraft_error** error) {
  return reporting(error, [&]() -> Result<void> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "dlgraft_guarded_call: the function is NULL");
    return win32::seh::guarded_call([&] { function(argument); });
  });
}

uint32_t dlgraft_last_exception_code() { return win32::seh::last_exception_code(); }

dlgraft_status dlgraft_set_hardware_exceptions(bool enabled, dlgraft_error** error) {
  return reporting(error, [&] { return win32::seh::translate_faults(enabled); });
}
