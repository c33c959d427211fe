#include "loader/pe/backend.h"

namespace dlgraft::loader {

Result<Library*> map_pe(Transaction&, const link::Source&, const Provenance&) {
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is a Windows image");
}

Result<void> link_pe(Transaction&, Library&) { return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is a Windows image"); }

Result<Library*> find_dll_by_windows_rules(Transaction&, std::string_view) { return nullptr; }

}  // namespace dlgraft::loader
