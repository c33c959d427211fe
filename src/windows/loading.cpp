#include "windows/loading.h"

namespace dlgraft::windows {

uint32_t error_of_load(dlgraft_status status) {
  switch (status) {
    case DLGRAFT_ERROR_FILE_NOT_FOUND:
    case DLGRAFT_ERROR_MISSING_DEPENDENCY:
      return 126;  // ERROR_MOD_NOT_FOUND
    case DLGRAFT_ERROR_UNRESOLVED_IMPORT:
      return 127;  // ERROR_PROC_NOT_FOUND
    case DLGRAFT_ERROR_PERMISSION_DENIED:
    case DLGRAFT_ERROR_IMPORT_DENIED:
    case DLGRAFT_ERROR_POLICY_CONFLICT:
      return 5;  // ERROR_ACCESS_DENIED
    case DLGRAFT_ERROR_OUT_OF_MEMORY:
      return 8;  // ERROR_NOT_ENOUGH_MEMORY
    case DLGRAFT_ERROR_INITIALIZER_FAILED:
    case DLGRAFT_ERROR_EXCEPTION:
      return 1114;  // ERROR_DLL_INIT_FAILED
    default:
      return 193;  // ERROR_BAD_EXE_FORMAT
  }
}

Result<void*> bind_delay_import(Loader& loader, ModuleHandle importer, const void* descriptor, void** slot,
                                FunctionRef<ModuleHandle(std::string_view dll)> load,
                                FunctionRef<void*(ModuleHandle, const pe::SymbolName&)> find) {
  pe::DelayImportDescriptor tables;
  std::memcpy(&tables, descriptor, sizeof tables);
  const pe::Image& image = *loader.image(importer);
  const Address base = address_of(importer);
  const Untrusted path{loader.module_at(base)->path};
  const uint64_t place_in_table = address_of(slot) - (base + tables.address_table);
  const auto symbol = pe::read_lookup_entry(image, LinkAddress(tables.lookup_table) + place_in_table);
  const auto dll = image.name_at(LinkAddress(tables.name));
  if (!symbol || !dll) return bad_image(path, " called a delay import that is damaged");
  ModuleHandle& module = *pointer_to<ModuleHandle>(base + tables.module_handle);
  if (module == nullptr) module = load(*dll);
  if (void* const address = module != nullptr ? find(module, *symbol) : nullptr) return *slot = address;
  return fail(DLGRAFT_ERROR_UNRESOLVED_IMPORT, path, " called ", Untrusted{symbol->text()}, " of ", Untrusted{*dll},
              module != nullptr ? ", which lacks it" : ", which cannot be loaded");
}

}  // namespace dlgraft::windows
