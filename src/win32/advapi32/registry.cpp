// An empty registry: the predefined keys exist, hold nothing, and cannot be written.
#include "base/units.h"
#include "win32/answers.h"
#include "win32/kernel32/file_time.h"

namespace dlgraft::win32 {
namespace {

using HKEY = void*;

// HKEY_CLASSES_ROOT to HKEY_CURRENT_USER_LOCAL_SETTINGS, and the two of performance texts. Some callers do not extend
// the sign.
bool is_root_key(HKEY key) {
  const DWORD number = static_cast<DWORD>(address_of(key).value) - 0x80000000;
  return number <= 7 || number == 0x50 || number == 0x60;
}

template <DWORD status>
DWORD key_answers(HKEY key) {
  return is_root_key(key) ? status : DWORD{ERROR_INVALID_HANDLE};
}

// An empty name stands for the key itself.
template <typename Char, DWORD if_absent = ERROR_FILE_NOT_FOUND>
DWORD open_key(HKEY key, const Char* name, HKEY* opened) {
  if (opened == nullptr) return ERROR_INVALID_PARAMETER;
  const bool is_itself = name == nullptr || *name == 0;
  *opened = is_itself && is_root_key(key) ? key : nullptr;
  return is_itself ? key_answers<ERROR_SUCCESS>(key) : key_answers<if_absent>(key);
}

template <typename Char>
DWORD open_key_ex(HKEY key, const Char* name, DWORD /*options*/, DWORD /*access*/, HKEY* opened) {
  return open_key(key, name, opened);
}

template <typename Char>
DWORD create_key(HKEY key, const Char* name, HKEY* opened) {
  return open_key<Char, ERROR_ACCESS_DENIED>(key, name, opened);
}

template <typename Char>
DWORD create_key_ex(HKEY key, const Char* name, DWORD, const Char* /*class_name*/, DWORD /*options*/, DWORD /*access*/,
                    const void* /*security*/, HKEY* opened, DWORD* disposition) {
  constexpr DWORD REG_OPENED_EXISTING_KEY = 2;
  const DWORD status = create_key(key, name, opened);
  if (status == ERROR_SUCCESS) store_if_wanted(disposition, REG_OPENED_EXISTING_KEY);
  return status;
}

template <typename Char>
DWORD connect_registry(const Char* machine, HKEY key, HKEY* opened) {
  return narrow(machine).empty() ? open_key<Char>(key, nullptr, opened) : DWORD{ERROR_BAD_NETPATH};
}

DWORD get_registry_value(HKEY key, const void* /*subkey*/, const void* /*name*/, DWORD flags, DWORD* /*type*/,
                         void* data, const DWORD* size) {
  constexpr DWORD RRF_ZEROONFAILURE = 0x20000000;
  if (data != nullptr && size == nullptr) return ERROR_INVALID_PARAMETER;
  if (data != nullptr && (flags & RRF_ZEROONFAILURE)) std::memset(data, 0, *size);
  return key_answers<ERROR_FILE_NOT_FOUND>(key);
}

template <typename Char>
DWORD query_key(HKEY key, Char* class_name, DWORD* class_size, DWORD*, DWORD* subkeys, DWORD* longest_subkey,
                DWORD* longest_class, DWORD* values, DWORD* longest_name, DWORD* longest_value, DWORD* security_size,
                FILETIME* written) {
  if (!is_root_key(key)) return ERROR_INVALID_HANDLE;
  if (class_name != nullptr && class_size == nullptr) return ERROR_INVALID_PARAMETER;
  if (class_name != nullptr && *class_size > 0) *class_name = 0;
  for (DWORD* count :
       {class_size, subkeys, longest_subkey, longest_class, values, longest_name, longest_value, security_size}) {
    store_if_wanted(count, 0);
  }
  store_if_wanted(written, {});
  return ERROR_SUCCESS;
}

}  // namespace

WIN32_EXPORT_A_AND_W(advapi32, RegOpenKey, open_key);
WIN32_EXPORT_A_AND_W(advapi32, RegOpenKeyEx, open_key_ex);
WIN32_EXPORT_A_AND_W(advapi32, RegOpenKeyTransacted, open_key_ex);
WIN32_EXPORT_A_AND_W(advapi32, RegCreateKey, create_key);
WIN32_EXPORT_A_AND_W(advapi32, RegCreateKeyEx, create_key_ex);
WIN32_EXPORT_A_AND_W(advapi32, RegCreateKeyTransacted, create_key_ex);
WIN32_EXPORT_A_AND_W(advapi32, RegConnectRegistry, connect_registry);
WIN32_EXPORT_A_AND_W(advapi32, RegQueryInfoKey, query_key);
WIN32_EXPORT_BOTH_AS(advapi32, RegGetValue, get_registry_value);

WIN32_EXPORT(advapi32, DWORD, RegOpenCurrentUser, (DWORD /*access*/, HKEY* opened)) {
  return open_key<char>(reinterpret_cast<HKEY>(intptr_t{INT32_MIN + 1}), nullptr, opened);
}

// Nothing changes, so a notification never comes. Only a caller that would wait for it here is refused.
WIN32_EXPORT(advapi32, DWORD, RegNotifyChangeKeyValue, (HKEY key, BOOL, DWORD, HANDLE, BOOL is_asynchronous)) {
  return is_asynchronous ? key_answers<ERROR_SUCCESS>(key) : key_answers<ERROR_NOT_SUPPORTED>(key);
}

WIN32_EXPORT_BOTH_AS(advapi32, GetCurrentHwProfile, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_AS(advapi32, RegCloseKey, key_answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, RegFlushKey, key_answers<ERROR_SUCCESS>);
WIN32_EXPORT_BOTH_AS(advapi32, RegQueryValue, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegQueryValueEx, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegLoadMUIString, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegQueryMultipleValues, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_AS(advapi32, RegDisablePredefinedCache, answers<ERROR_SUCCESS>);
WIN32_EXPORT_BOTH_AS(advapi32, RegDeleteKey, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegDeleteKeyEx, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegDeleteKeyValue, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegDeleteTree, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegDeleteValue, key_answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(advapi32, RegEnumKey, key_answers<ERROR_NO_MORE_ITEMS>);
WIN32_EXPORT_BOTH_AS(advapi32, RegEnumKeyEx, key_answers<ERROR_NO_MORE_ITEMS>);
WIN32_EXPORT_BOTH_AS(advapi32, RegEnumValue, key_answers<ERROR_NO_MORE_ITEMS>);
WIN32_EXPORT_BOTH_AS(advapi32, RegSetValue, key_answers<ERROR_ACCESS_DENIED>);
WIN32_EXPORT_BOTH_AS(advapi32, RegSetValueEx, key_answers<ERROR_ACCESS_DENIED>);
WIN32_EXPORT_BOTH_AS(advapi32, RegSetKeyValue, key_answers<ERROR_ACCESS_DENIED>);
WIN32_EXPORT_BOTH_AS(advapi32, RegLoadKey, key_answers<ERROR_PRIVILEGE_NOT_HELD>);
WIN32_EXPORT_BOTH_AS(advapi32, RegSaveKey, key_answers<ERROR_PRIVILEGE_NOT_HELD>);

}  // namespace dlgraft::win32
