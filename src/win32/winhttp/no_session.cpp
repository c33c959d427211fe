// Without Winsock no session opens, and there is no proxy.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_WINHTTP_INTERNAL_ERROR = 12004;

}  // namespace

WIN32_EXPORT_AS(winhttp, WinHttpOpen, fails_with<ERROR_WINHTTP_INTERNAL_ERROR>);
WIN32_EXPORT_AS(winhttp, WinHttpGetIEProxyConfigForCurrentUser, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_AS(winhttp, WinHttpCloseHandle, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(winhttp, WinHttpConnect, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(winhttp, WinHttpSetOption, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(winhttp, WinHttpSetTimeouts, fails_with<ERROR_INVALID_HANDLE>);

}  // namespace dlgraft::win32
