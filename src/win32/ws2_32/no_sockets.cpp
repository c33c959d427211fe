// There are no sockets. DLLs that might use them start Winsock as they load, and carry on when told so.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr int WSASYSNOTREADY = 10091, WSANOTINITIALISED = 10093;
// SOCKET_ERROR and INVALID_SOCKET are both -1.
constexpr auto socket_error = fails_with<WSANOTINITIALISED, -1>;
constexpr auto socket_null = fails_with<WSANOTINITIALISED>;
constexpr auto socket_status = fails_with<WSANOTINITIALISED, WSANOTINITIALISED>;

}  // namespace

WIN32_EXPORT_AS(ws2_32, WSAStartup, answers<WSASYSNOTREADY>);
WIN32_EXPORT_AS(ws2_32, WSAGetLastError, last_error);
WIN32_EXPORT_AS(ws2_32, WSASetLastError, set_last_error);

WIN32_EXPORT_AS(ws2_32, accept, socket_error);
WIN32_EXPORT_AS(ws2_32, bind, socket_error);
WIN32_EXPORT_AS(ws2_32, closesocket, socket_error);
WIN32_EXPORT_AS(ws2_32, connect, socket_error);
WIN32_EXPORT_AS(ws2_32, gethostname, socket_error);
WIN32_EXPORT_AS(ws2_32, getpeername, socket_error);
WIN32_EXPORT_AS(ws2_32, getsockname, socket_error);
WIN32_EXPORT_AS(ws2_32, getsockopt, socket_error);
WIN32_EXPORT_AS(ws2_32, ioctlsocket, socket_error);
WIN32_EXPORT_AS(ws2_32, listen, socket_error);
WIN32_EXPORT_AS(ws2_32, recv, socket_error);
WIN32_EXPORT_AS(ws2_32, recvfrom, socket_error);
WIN32_EXPORT_AS(ws2_32, select, socket_error);
WIN32_EXPORT_AS(ws2_32, send, socket_error);
WIN32_EXPORT_AS(ws2_32, sendto, socket_error);
WIN32_EXPORT_AS(ws2_32, setsockopt, socket_error);
WIN32_EXPORT_AS(ws2_32, shutdown, socket_error);
WIN32_EXPORT_AS(ws2_32, socket, socket_error);
WIN32_EXPORT_AS(ws2_32, GetHostNameW, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAAccept, socket_error);
WIN32_EXPORT_BOTH_AS(ws2_32, WSAAddressToString, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAAsyncSelect, socket_error);
WIN32_EXPORT_AS(ws2_32, WSACleanup, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAConnect, socket_error);
WIN32_EXPORT_BOTH_AS(ws2_32, WSADuplicateSocket, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAEnumNetworkEvents, socket_error);
WIN32_EXPORT_BOTH_AS(ws2_32, WSAEnumProtocols, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAEventSelect, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAIoctl, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAPoll, socket_error);
WIN32_EXPORT_AS(ws2_32, WSARecv, socket_error);
WIN32_EXPORT_AS(ws2_32, WSARecvFrom, socket_error);
WIN32_EXPORT_AS(ws2_32, WSASend, socket_error);
WIN32_EXPORT_AS(ws2_32, WSASendMsg, socket_error);
WIN32_EXPORT_AS(ws2_32, WSASendTo, socket_error);
WIN32_EXPORT_BOTH_AS(ws2_32, WSASocket, socket_error);
WIN32_EXPORT_BOTH_AS(ws2_32, WSAStringToAddress, socket_error);
WIN32_EXPORT_AS(ws2_32, WSAWaitForMultipleEvents, socket_error);

WIN32_EXPORT_AS(ws2_32, gethostbyaddr, socket_null);
WIN32_EXPORT_AS(ws2_32, gethostbyname, socket_null);
WIN32_EXPORT_AS(ws2_32, getprotobyname, socket_null);
WIN32_EXPORT_AS(ws2_32, getprotobynumber, socket_null);
WIN32_EXPORT_AS(ws2_32, getservbyname, socket_null);
WIN32_EXPORT_AS(ws2_32, getservbyport, socket_null);
WIN32_EXPORT_AS(ws2_32, WSACloseEvent, socket_null);
WIN32_EXPORT_AS(ws2_32, WSACreateEvent, socket_null);
WIN32_EXPORT_AS(ws2_32, WSAGetOverlappedResult, socket_null);
WIN32_EXPORT_AS(ws2_32, WSAResetEvent, socket_null);
WIN32_EXPORT_AS(ws2_32, WSASetEvent, socket_null);

WIN32_EXPORT_AS(ws2_32, getaddrinfo, clearing<3, void*, socket_status>);
WIN32_EXPORT_AS(ws2_32, GetAddrInfoW, clearing<3, void*, socket_status>);
WIN32_EXPORT_AS(ws2_32, getnameinfo, socket_status);
WIN32_EXPORT_AS(ws2_32, GetNameInfoW, socket_status);
WIN32_EXPORT_AS(ws2_32, freeaddrinfo, answers<0>);
WIN32_EXPORT_AS(ws2_32, FreeAddrInfoW, answers<0>);

}  // namespace dlgraft::win32
