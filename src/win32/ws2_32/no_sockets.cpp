// Winsock with no protocol installed. It has to start: Go's files and Python's imports depend on that.
#include <algorithm>
#include <atomic>

#include "os/system.h"
#include "win32/answers.h"
#include "win32/ws2_32/errors.h"

namespace dlgraft::win32 {
namespace {

constexpr intptr_t SOCKET_ERROR = -1;  // and INVALID_SOCKET

constinit std::atomic<uint32_t> winsock_starts{0};

template <DWORD error, intptr_t value>
intptr_t fails_once_started() {
  return failure(winsock_starts != 0 ? error : WSANOTINITIALISED, value);
}

constexpr auto not_a_socket = fails_once_started<WSAENOTSOCK, SOCKET_ERROR>;
constexpr auto no_protocol = fails_once_started<WSAEAFNOSUPPORT, SOCKET_ERROR>;
constexpr auto bad_for_winsock = fails_once_started<WSAEINVAL, SOCKET_ERROR>;
constexpr auto no_such_host = fails_once_started<WSAHOST_NOT_FOUND, 0>;
constexpr auto no_such_entry = fails_once_started<WSANO_DATA, 0>;

intptr_t no_such_host_as_status() {
  no_such_host();
  return last_error();
}

intptr_t no_protocols() { return winsock_starts != 0 ? 0 : no_protocol(); }

template <typename Char>
intptr_t get_host_name(Char* buffer, int capacity) {
  const bool fits =
      winsock_starts != 0 && buffer != nullptr && capacity > 0 &&
      copy_or_measure(os::machine_name(), buffer, static_cast<DWORD>(capacity)) < static_cast<DWORD>(capacity);
  return fits ? 0 : fails_once_started<WSAEFAULT, SOCKET_ERROR>();
}

struct WinsockData {
  WORD version, highest_version, most_sockets, largest_datagram;
  char* vendor_information;
  char description[257];
  char status[129];
};

}  // namespace

// A version has its major number in the low byte.
WIN32_EXPORT(ws2_32, DWORD, WSAStartup, (WORD wanted, WinsockData* data)) {
  constexpr WORD highest = 0x202;
  const int major = wanted & 0xff, minor = wanted >> 8;
  if (major == 0) return WSAVERNOTSUPPORTED;
  if (data == nullptr) return WSAEFAULT;
  const auto version = static_cast<WORD>(major > 2 ? highest : major | std::min(minor, major) << 8);
  *data = {version, highest, 0, 0, nullptr, "WinSock 2.0", "Running"};
  ++winsock_starts;
  return 0;
}

WIN32_EXPORT(ws2_32, intptr_t, WSACleanup, ()) {
  for (uint32_t count = winsock_starts; count != 0;) {
    if (winsock_starts.compare_exchange_weak(count, count - 1)) return 0;
  }
  return failure(WSANOTINITIALISED, SOCKET_ERROR);
}

WIN32_DECLARE_KERNEL32(CreateEventA);
WIN32_EXPORT(ws2_32, HANDLE, WSACreateEvent, ()) {
  using CreateEvent = HANDLE(WINAPI*)(void*, BOOL is_manual, BOOL is_set, const char*);
  return call_dll(reinterpret_cast<CreateEvent>(const_cast<void*>(win32_kernel32_CreateEventA())), nullptr, TRUE, FALSE,
                  nullptr);
}
WIN32_EXPORT_FROM_KERNEL32(ws2_32, WSACloseEvent, CloseHandle);
WIN32_EXPORT_FROM_KERNEL32(ws2_32, WSAResetEvent, ResetEvent);
WIN32_EXPORT_FROM_KERNEL32(ws2_32, WSASetEvent, SetEvent);
WIN32_EXPORT_FROM_KERNEL32(ws2_32, WSAWaitForMultipleEvents, WaitForMultipleObjectsEx);

WIN32_EXPORT_AS(ws2_32, WSAGetLastError, last_error);
WIN32_EXPORT_AS(ws2_32, WSASetLastError, set_last_error);

WIN32_EXPORT_AS(ws2_32, accept, not_a_socket);
WIN32_EXPORT_AS(ws2_32, bind, not_a_socket);
WIN32_EXPORT_AS(ws2_32, closesocket, not_a_socket);
WIN32_EXPORT_AS(ws2_32, connect, not_a_socket);
WIN32_EXPORT_AS(ws2_32, gethostname, get_host_name<char>);
WIN32_EXPORT_AS(ws2_32, getpeername, not_a_socket);
WIN32_EXPORT_AS(ws2_32, getsockname, not_a_socket);
WIN32_EXPORT_AS(ws2_32, getsockopt, not_a_socket);
WIN32_EXPORT_AS(ws2_32, ioctlsocket, not_a_socket);
WIN32_EXPORT_AS(ws2_32, listen, not_a_socket);
WIN32_EXPORT_AS(ws2_32, recv, not_a_socket);
WIN32_EXPORT_AS(ws2_32, recvfrom, not_a_socket);
WIN32_EXPORT_AS(ws2_32, select, bad_for_winsock);
WIN32_EXPORT_AS(ws2_32, send, not_a_socket);
WIN32_EXPORT_AS(ws2_32, sendto, not_a_socket);
WIN32_EXPORT_AS(ws2_32, setsockopt, not_a_socket);
WIN32_EXPORT_AS(ws2_32, shutdown, not_a_socket);
WIN32_EXPORT_AS(ws2_32, socket, no_protocol);
WIN32_EXPORT_AS(ws2_32, GetHostNameW, get_host_name<WCHAR>);
WIN32_EXPORT_AS(ws2_32, WSAAccept, not_a_socket);
WIN32_EXPORT_BOTH_AS(ws2_32, WSAAddressToString, bad_for_winsock);
WIN32_EXPORT_AS(ws2_32, WSAAsyncSelect, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSAConnect, not_a_socket);
WIN32_EXPORT_BOTH_AS(ws2_32, WSADuplicateSocket, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSAEnumNetworkEvents, not_a_socket);
WIN32_EXPORT_BOTH_AS(ws2_32, WSAEnumProtocols, no_protocols);
WIN32_EXPORT_AS(ws2_32, WSAEventSelect, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSAIoctl, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSAPoll, bad_for_winsock);
WIN32_EXPORT_AS(ws2_32, WSARecv, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSARecvFrom, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSASend, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSASendMsg, not_a_socket);
WIN32_EXPORT_AS(ws2_32, WSASendTo, not_a_socket);
WIN32_EXPORT_BOTH_AS(ws2_32, WSASocket, no_protocol);
WIN32_EXPORT_BOTH_AS(ws2_32, WSAStringToAddress, bad_for_winsock);

WIN32_EXPORT_AS(ws2_32, gethostbyaddr, no_such_host);
WIN32_EXPORT_AS(ws2_32, gethostbyname, no_such_host);
WIN32_EXPORT_AS(ws2_32, getprotobyname, no_such_entry);
WIN32_EXPORT_AS(ws2_32, getprotobynumber, no_such_entry);
WIN32_EXPORT_AS(ws2_32, getservbyname, no_such_entry);
WIN32_EXPORT_AS(ws2_32, getservbyport, no_such_entry);
WIN32_EXPORT_AS(ws2_32, WSAGetOverlappedResult, fails_once_started<WSAENOTSOCK, FALSE>);

WIN32_EXPORT_AS(ws2_32, getaddrinfo, clearing<3, void*, no_such_host_as_status>);
WIN32_EXPORT_AS(ws2_32, GetAddrInfoW, clearing<3, void*, no_such_host_as_status>);
WIN32_EXPORT_AS(ws2_32, GetAddrInfoExW, clearing<5, void*, no_such_host_as_status>);
WIN32_EXPORT_AS(ws2_32, FreeAddrInfoExW, answers<0>);
WIN32_EXPORT_AS(ws2_32, getnameinfo, no_such_host_as_status);
WIN32_EXPORT_AS(ws2_32, GetNameInfoW, no_such_host_as_status);
WIN32_EXPORT_AS(ws2_32, freeaddrinfo, answers<0>);
WIN32_EXPORT_AS(ws2_32, FreeAddrInfoW, answers<0>);

}  // namespace dlgraft::win32
