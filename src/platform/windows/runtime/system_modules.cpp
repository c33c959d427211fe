#include "platform/windows/runtime/system_modules.h"

#include <map>

#include "loader/lock.h"
#include "pe/names.h"
#include "pe/windows_dlls.h"

namespace dlgraft::windows {
namespace {

bool is_microsofts_runtime(std::string_view name) {
  return pe::is_listed(
      name,
      "msvcrt ucrtbase ucrtbased msvcr7* msvcr8* msvcr9* msvcr1* msvcp6* msvcp7* msvcp8* msvcp9* msvcp1* msvcp_win "
      "vcruntime1* concrt1* vcomp1*");
}

struct SharedModules {
  os::Mutex mutex;
  std::map<std::string, HMODULE> by_name;
};

}  // namespace

bool is_shared_name(std::string_view name) {
  return !is_path(name) && (pe::is_part_of_windows(name) || is_microsofts_runtime(name));
}

HMODULE shared_module(std::string_view name) {
  static Immortal<SharedModules> known;
  const std::string lower = pe::lower_case(name);
  if (const os::Locked locked(known->mutex); known->by_name.contains(lower)) return known->by_name[lower];
  if (!is_shared_name(name)) return nullptr;
  // Microsoft lets a program bring its runtime along.
  const DWORD folders =
      LOAD_LIBRARY_SEARCH_SYSTEM32 | (is_microsofts_runtime(name) ? LOAD_LIBRARY_SEARCH_APPLICATION_DIR : 0);
  HMODULE module = nullptr;
  {
    const loader::LockLent lent;
    module = LoadLibraryExW(platform::widen(name).c_str(), nullptr, folders);
    constexpr DWORD pin = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    if (module == nullptr || !GetModuleHandleExW(pin, reinterpret_cast<const wchar_t*>(module), &module))
      return nullptr;
  }
  const os::Locked locked(known->mutex);
  return known->by_name[lower] = module;
}

void* export_of(HMODULE module, const pe::SymbolName& symbol) {
  if (symbol.is_ordinal() && symbol.ordinal > UINT16_MAX) return nullptr;
  const std::string name(symbol.name);
  const loader::LockLent lent;
  return reinterpret_cast<void*>(
      GetProcAddress(module, symbol.is_ordinal() ? MAKEINTRESOURCEA(symbol.ordinal) : name.c_str()));
}

const IMAGE_OPTIONAL_HEADER64& optional_header_of(HMODULE module) {
  const auto distance = static_cast<uint64_t>(reinterpret_cast<const IMAGE_DOS_HEADER*>(module)->e_lfanew);
  return pointer_to<IMAGE_NT_HEADERS64>(address_of(module) + distance)->OptionalHeader;
}

std::string_view name_of_ordinal(HMODULE module, uint32_t ordinal) {
  const Address base = address_of(module);
  const DWORD directory = optional_header_of(module).DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress;
  if (directory == 0) return {};
  const auto& exports = *pointer_to<IMAGE_EXPORT_DIRECTORY>(base + directory);
  for (DWORD position = 0; position < exports.NumberOfNames; ++position) {
    if (exports.Base + pointer_to<WORD>(base + exports.AddressOfNameOrdinals)[position] != ordinal) continue;
    return pointer_to<char>(base + pointer_to<DWORD>(base + exports.AddressOfNames)[position]);
  }
  return {};
}

}  // namespace dlgraft::windows
