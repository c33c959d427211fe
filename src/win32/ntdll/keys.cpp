// The registry has no key that these could open, and so they never see a handle to one.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr NTSTATUS no_such_key = 0xc0000034, key_is_denied = 0xc0000022, is_no_key = 0xc0000008;

}  // namespace

WIN32_EXPORT_AS(kernel32, NtOpenKey, clearing<0, HANDLE, answers<no_such_key>>);
WIN32_EXPORT_AS(kernel32, NtOpenKeyEx, clearing<0, HANDLE, answers<no_such_key>>);
WIN32_EXPORT_AS(kernel32, NtCreateKey, clearing<0, HANDLE, answers<key_is_denied>>);
WIN32_EXPORT_AS(kernel32, NtEnumerateKey, answers<is_no_key>);
WIN32_EXPORT_AS(kernel32, NtEnumerateValueKey, answers<is_no_key>);
WIN32_EXPORT_AS(kernel32, NtQueryKey, answers<is_no_key>);
WIN32_EXPORT_AS(kernel32, NtQueryValueKey, answers<is_no_key>);

}  // namespace dlgraft::win32
