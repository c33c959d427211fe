#include <dlgraft/windows.h>

#include "api/boundary.h"
#include "loader/pe/binder.h"
#include "loader/pe/dll.h"

using namespace dlgraft;
using loader::Dll;
using windows::windows_runtime;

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
    return windows_runtime().callback_for(function);
  });
}

void* dlgraft_get_windows_function(const char* dll, const char* name, dlgraft_library* caller, dlgraft_error** error) {
  return api::returning_pointer(error, [&]() -> Result<void*> {
    if (dll == nullptr || name == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "a name is null");
    Dll* const asker = caller != nullptr ? Dll::from(api::unwrap(caller)) : nullptr;
    if (caller != nullptr && asker == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the caller is no DLL");
    return loader::find_windows_function(dll, pe::SymbolName::parse(name), asker);
  });
}

void dlgraft_attach_thread() { windows_runtime().attach_thread(); }

uint32_t dlgraft_last_windows_error() { return windows_runtime().last_error(); }

dlgraft_status dlgraft_list_missing_imports(dlgraft_library* library, dlgraft_missing_import_visitor visit,
                                            void* context) {
  if (library == nullptr || visit == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  return api::returning_status([&] {
    // The caller's handle keeps them all, and neither they nor their lists change.
    for (loader::Library* member : api::unwrap(library)->closure()) {
      const Dll* dll = Dll::from(member);
      if (dll == nullptr) continue;
      for (const loader::MissingImport& missing : dll->missing_imports()) {
        const dlgraft_missing_import import{dll->path().c_str(), missing.dll.c_str(), missing.name.c_str()};
        if (!visit(&import, context)) return DLGRAFT_OK;
      }
    }
    return DLGRAFT_OK;
  });
}
