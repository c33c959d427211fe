// What WSAGetLastError reports.
#pragma once

#include "win32/types.h"

namespace dlgraft::win32 {

inline constexpr DWORD WSAEFAULT = 10014, WSAEINVAL = 10022, WSAENOTSOCK = 10038, WSAEAFNOSUPPORT = 10047,
                       WSAVERNOTSUPPORTED = 10092, WSANOTINITIALISED = 10093, WSAHOST_NOT_FOUND = 11001,
                       WSANO_DATA = 11004;

}  // namespace dlgraft::win32
