// dlgraft/windows.h and dlgraft/exceptions.h without the PE backend, so that one host's source links either way. No DLL
// can be loaded, and each function gives the answer that follows from that.
#include <dlgraft/exceptions.h>
#include <dlgraft/windows.h>

#include "api/boundary.h"

using namespace dlgraft;

void* dlgraft_wrap_dll_function(void* function, dlgraft_error** error) {
  return api::returning_pointer(error, [&]() -> Result<void*> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the function is null");
    return function;
  });
}

void* dlgraft_wrap_callback(void* function, dlgraft_error** error) {
  return dlgraft_wrap_dll_function(function, error);
}

void* dlgraft_get_windows_function(const char* /*dll*/, const char* /*name*/, dlgraft_library* /*caller*/,
                                   dlgraft_error** error) {
  return api::returning_pointer(error, []() -> Result<void*> {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "this host was linked without the PE backend, so it has no Windows runtime");
  });
}

void dlgraft_attach_thread() {}

uint32_t dlgraft_last_windows_error() { return 0; }

dlgraft_status dlgraft_list_missing_imports(dlgraft_library* library, dlgraft_missing_import_visitor visit,
                                            void* /*context*/) {
  return library != nullptr && visit != nullptr ? DLGRAFT_OK : DLGRAFT_ERROR_INVALID_ARGUMENT;
}

dlgraft_status dlgraft_guarded_call(void (*function)(void*), void* argument, dlgraft_error** error) {
  return api::reporting(error, [&]() -> Result<void> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "dlgraft_guarded_call: the function is NULL");
    function(argument);
    return {};
  });
}

uint32_t dlgraft_last_exception_code() { return 0; }

dlgraft_status dlgraft_set_hardware_exceptions(bool enabled, dlgraft_error** error) {
  return api::reporting(error, [&]() -> Result<void> {
    if (!enabled) return {};
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "this host was linked without the PE backend, so no DLL can take a fault");
  });
}
