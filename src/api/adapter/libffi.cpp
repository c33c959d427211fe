#include "api/adapter/libffi.h"

#include "loader/support_library.h"
#include "platform/platform.h"

namespace dlgraft::api::ffi {
namespace {

template <typename Function>
Result<void> bind(loader::Library& library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(library.find_symbol(name, nullptr).value_or(nullptr));
  if (function == nullptr) return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library.path()}, ": it has no ", name);
  return {};
}

Result<std::unique_ptr<Functions>> find_functions() {
  const loader::LoaderLock lock;
  DLGRAFT_TRY_ASSIGN(loader::Library* const library,
                     loader::load_support_library(platform::native_profile().libffi, {}));
  auto functions = std::make_unique<Functions>();
  DLGRAFT_TRY(bind(*library, "ffi_prep_cif", functions->prep_cif));
  DLGRAFT_TRY(bind(*library, "ffi_prep_cif_var", functions->prep_cif_var));
  DLGRAFT_TRY(bind(*library, "ffi_call", functions->call));
  DLGRAFT_TRY(bind(*library, "ffi_closure_alloc", functions->closure_alloc));
  DLGRAFT_TRY(bind(*library, "ffi_prep_closure_loc", functions->prep_closure_loc));
  DLGRAFT_TRY(bind(*library, "ffi_closure_free", functions->closure_free));
  return functions;
}

}  // namespace

Result<const Functions*> load() {
  static Immortal<FirstMade<Functions>> loaded;
  if (const Functions* functions = loaded->get()) return functions;
  auto found = find_functions();
  if (found) return &loaded->offer(std::move(*found));
  if (found.error().code == DLGRAFT_ERROR_OUT_OF_MEMORY) return found.take_failure();
  return fail(DLGRAFT_ERROR_UNSUPPORTED,
              "adapting a call to or from a DLL needs libffi 3.4 or later, which Debian has in libffi8\n  ",
              found.error().message);
}

}  // namespace dlgraft::api::ffi
