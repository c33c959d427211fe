// There are no sockets. DLLs that might use them start Winsock as they load, and carry on when told so.
#include "win32/export.h"
#include "win32/thread.h"

namespace dlgraft::win32 {
namespace {

constexpr int WSASYSNOTREADY = 10091, WSANOTINITIALISED = 10093, SOCKET_ERROR = -1;

}  // namespace

WIN32_EXPORT(ws2_32, int, WSAStartup, ()) { return WSASYSNOTREADY; }
WIN32_EXPORT(ws2_32, int, WSACleanup, ()) { return failure(WSANOTINITIALISED, SOCKET_ERROR); }
WIN32_EXPORT_AS(ws2_32, WSAGetLastError, last_error);
WIN32_EXPORT_AS(ws2_32, WSASetLastError, set_last_error);

}  // namespace dlgraft::win32
