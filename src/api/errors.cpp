#include "api/boundary.h"
#include "runtime/fatal.h"

using namespace dlgraft;

dlgraft_error* api::out_of_memory() {
  static Immortal<dlgraft_error> error(dlgraft_error{{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"}});
  return &*error;
}

dlgraft_status api::reporting(dlgraft_error** error, FunctionRef<Result<void>()> body) {
  if (error != nullptr) *error = nullptr;
  try {
    Result<void> result = body();
    if (result) return DLGRAFT_OK;
    const dlgraft_status code = result.error().code;
    if (error != nullptr) *error = new dlgraft_error{result.take_error()};
    return code;
  } catch (const std::bad_alloc&) {
    if (error != nullptr) *error = out_of_memory();
    return DLGRAFT_ERROR_OUT_OF_MEMORY;
  }
}

const char* dlgraft_version() { return DLGRAFT_VERSION_STRING; }

dlgraft_status dlgraft_error_code(const dlgraft_error* error) {
  return error != nullptr ? error->error.code : DLGRAFT_OK;
}

const char* dlgraft_error_message(const dlgraft_error* error) {
  return error != nullptr ? error->error.message.c_str() : "";
}

void dlgraft_error_free(dlgraft_error* error) {
  if (error != api::out_of_memory()) delete error;
}

void dlgraft_set_fatal_handler(dlgraft_fatal_handler handler, void* context) {
  runtime::set_fatal_handler(handler, context);
}
