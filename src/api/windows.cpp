#include <dlgraft/windows.h>

#include <charconv>

#include "api/boundary.h"
#include "loader/pe/dll.h"
#include "win32/callbacks.h"
#include "win32/thread.h"

using namespace dlgraft;
using loader::Dll;

void* dlgraft_get_ordinal(dlgraft_library* library, uint32_t ordinal, dlgraft_error** error) {
  char name[16] = "#";
  std::to_chars(name + 1, name + sizeof(name) - 1, ordinal);
  return dlgraft_get_symbol(library, name, error);
}

void* dlgraft_wrap_dll_function(void* function, dlgraft_error** error) {
  return api::returning_pointer(error, [&]() -> Result<void*> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the function is null");
    Dll* dll = Dll::at(address_of(function));
    const bool is_code = dll != nullptr && dll->image().headers().is_code(
                                               LinkAddress(address_of(function) - address_of(dll->image().base())));
    return is_code ? dll->entry_thunk(function) : function;
  });
}

void* dlgraft_wrap_callback(void* function, dlgraft_error** error) {
  return api::returning_pointer(error, [&]() -> Result<void*> {
    if (function == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the function is null");
    return win32::callback_for(function);
  });
}

void dlgraft_attach_thread() { arch::restore_teb_register(&win32::current_teb()); }

uint32_t dlgraft_last_windows_error() {
  return win32::win32_attached_thread != nullptr ? win32::last_error() : win32::ERROR_SUCCESS;
}

dlgraft_status dlgraft_list_missing_imports(dlgraft_library* library, dlgraft_missing_import_visitor visit,
                                            void* context) {
  if (library == nullptr || visit == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  return api::returning_status([&] {
    // The caller's handle keeps them all, and neither they nor their lists change.
    for (loader::Library* member : api::unwrap(library)->closure()) {
      const Dll* dll = Dll::from(member);
      if (dll == nullptr) break;
      for (const loader::MissingImport& missing : dll->missing_imports()) {
        const dlgraft_missing_import import{dll->location().c_str(), missing.dll.c_str(), missing.name.c_str()};
        if (!visit(&import, context)) return DLGRAFT_OK;
      }
    }
    return DLGRAFT_OK;
  });
}

dlgraft_status dlgraft_options_refuse_missing_imports(dlgraft_options* options) {
  return api::change_options(options, __func__, true,
                             [](loader::Policy& policy) { policy.refuses_missing_imports = true; });
}
