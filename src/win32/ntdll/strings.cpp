// Counted strings, and the paths that come in them.
#include <algorithm>

#include "os/file_system.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/names.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32::nt {
namespace {

constexpr size_t longest_in_bytes = 0xfffc;

template <typename Char>
void point_at_text(CountedString<Char>* string, Char* text) {
  const size_t bytes = text ? std::min(std::char_traits<Char>::length(text) * sizeof(Char), longest_in_bytes) : 0;
  *string = {static_cast<WORD>(bytes), static_cast<WORD>(text ? bytes + sizeof(Char) : 0), text};
}

// ntdll counts a path in bytes.
ULONG in_bytes(FunctionRef<DWORD()> count_of_units) {
  DWORD count = 0;
  status_after([&] { return (count = count_of_units()) != 0; });
  return count * ULONG{sizeof(WCHAR)};
}

}  // namespace

WIN32_EXPORT_AS(kernel32, RtlInitAnsiString, point_at_text<char>);
WIN32_EXPORT_AS(kernel32, RtlInitUnicodeString, point_at_text<WCHAR>);
WIN32_EXPORT_AS(kernel32, RtlUpcaseUnicodeChar, to_upper);

WIN32_EXPORT(kernel32, void, RtlFreeUnicodeString, (UnicodeString * string)) {
  heap_free(process_heap(), 0, std::exchange(*string, {}).text);
}

WIN32_EXPORT(kernel32, LONG, RtlCompareUnicodeString,
             (const UnicodeString* a, const UnicodeString* b, BOOLEAN ignore_case)) {
  return ignore_case ? compare_ignoring_case(a->view(), b->view()) : a->view().compare(b->view());
}

WIN32_EXPORT(kernel32, BOOLEAN, RtlEqualUnicodeString,
             (const UnicodeString* a, const UnicodeString* b, BOOLEAN ignore_case)) {
  return api_RtlCompareUnicodeString(a, b, ignore_case) == 0;
}

WIN32_EXPORT(kernel32, ULONG, RtlGetFullPathName_U,
             (const WCHAR* path, ULONG bytes, WCHAR* buffer, WCHAR** file_part)) {
  return in_bytes([&] { return get_full_path(path, bytes / 2, buffer, file_part); });
}

WIN32_EXPORT(kernel32, ULONG, RtlGetCurrentDirectory_U, (ULONG bytes, WCHAR* buffer)) {
  return in_bytes([&] { return copy_or_measure(windows_path(os::working_directory()), buffer, bytes / 2); });
}

WIN32_EXPORT(kernel32, NTSTATUS, RtlSetCurrentDirectory_U, (const UnicodeString* path)) {
  return status_after([&] { return set_current_folder(to_utf8(path->view())); });
}

// The size of the device's name in bytes. Its offset, in the upper half, is zero: no device has a folder before it.
WIN32_EXPORT(kernel32, ULONG, RtlIsDosDeviceName_U, (const WCHAR* path)) {
  const std::string name = narrow(path);
  return host_device(name) != nullptr ? static_cast<ULONG>(name.size() * sizeof(WCHAR)) : 0;
}

// The last argument would receive a form that is relative to the current folder, which is always optional.
WIN32_EXPORT(kernel32, NTSTATUS, RtlDosPathNameToNtPathName_U_WithStatus,
             (const WCHAR* path, UnicodeString* name, WCHAR** file_part, std::array<uint64_t, 4>* relative)) {
  return status_after([&]() -> bool {
    if (narrow(path).find_first_not_of(' ') == std::string::npos) return failure(ERROR_INVALID_NAME);
    std::u16string text = to_utf16(narrow(path).starts_with(R"(\??\)") ? narrow(path) : full_path(narrow(path)));
    const bool has_prefix = text[0] == '\\' && (text[2] == '?' || text[2] == '.') && text[3] == '\\';
    const bool is_remote = !has_prefix && text[0] == '\\';
    text.replace(0, has_prefix ? 4 : is_remote ? 2 : 0, is_remote ? uR"(\??\UNC\)" : uR"(\??\)");
    if (text.size() * sizeof(WCHAR) > longest_in_bytes) return failure(ERROR_FILENAME_EXCED_RANGE);
    auto* copy = static_cast<WCHAR*>(allocate_local((text.size() + 1) * sizeof(WCHAR), true));
    if (copy == nullptr) return false;
    text.copy(copy, text.size());
    point_at_text(name, copy);
    store_if_wanted(file_part, text.ends_with('\\') ? nullptr : copy + text.rfind('\\') + 1);
    store_if_wanted(relative, {});
    return true;
  });
}

WIN32_EXPORT(kernel32, BOOLEAN, RtlDosPathNameToNtPathName_U,
             (const WCHAR* path, UnicodeString* name, WCHAR** file_part, std::array<uint64_t, 4>* relative)) {
  return api_RtlDosPathNameToNtPathName_U_WithStatus(path, name, file_part, relative) == 0;
}

}  // namespace dlgraft::win32::nt
