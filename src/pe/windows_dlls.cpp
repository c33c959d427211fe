#include "pe/windows_dlls.h"

#include <charconv>

#include "base/text.h"
#include "pe/names.h"

namespace dlgraft::pe {
namespace {

constexpr std::string_view parts_of_windows =
    "api-ms-* ext-ms-* kernel32 kernelbase ntdll psapi advapi32 cryptbase cryptsp sechost bcrypt bcryptprimitives "
    "winmm "
    "ws2_32 wsock32 authz avrt bluetoothapis cabinet cfgmgr32 combase comctl32 comdlg32 credui crypt32 cryptui d2d1 "
    "d3d9 d3d10 d3d11 d3d12 d3dcompiler_47 dbgcore dbgeng dbghelp dcomp ddraw dhcpcsvc dinput8 dnsapi dsound dwmapi "
    "dwrite dxcore dxgi dxva2 gdi32 gdiplus glu32 hid httpapi imagehlp imm32 iphlpapi ktmw32 mf mfplat mfreadwrite "
    "mmdevapi mpr msacm32 mscms msi msimg32 mswsock ncrypt netapi32 normaliz ntdsapi odbc32 ole32 oleacc oleaut32 "
    "opengl32 pathcch pdh powrprof propsys rpcrt4 rstrtmgr secur32 setupapi shcore shell32 shlwapi sspicli "
    "uiautomationcore urlmon user32 userenv usp10 uxtheme version wer wevtapi windowscodecs winhttp wininet winscard "
    "winspool.drv wintrust winusb wldap32 wtsapi32 xinput1_4 xmllite";

// A number gives the ordinal of the next name, and the names after that count on from it.
constexpr std::string_view winsock_ordinals =
    "1 accept bind closesocket connect getpeername getsockname getsockopt htonl htons ioctlsocket inet_addr inet_ntoa "
    "listen ntohl ntohs recv recvfrom select send sendto setsockopt shutdown socket 51 gethostbyaddr gethostbyname "
    "getprotobyname getprotobynumber getservbyname getservbyport gethostname 101 WSAAsyncSelect WSAAsyncGetHostByAddr "
    "WSAAsyncGetHostByName WSAAsyncGetProtoByNumber WSAAsyncGetProtoByName WSAAsyncGetServByPort WSAAsyncGetServByName "
    "WSACancelAsyncRequest WSASetBlockingHook WSAUnhookBlockingHook WSAGetLastError WSASetLastError "
    "WSACancelBlockingCall WSAIsBlocking WSAStartup WSACleanup 151 __WSAFDIsSet";
constexpr std::string_view where_wsock32_differs = "10 inet_addr inet_ntoa ioctlsocket";
constexpr std::string_view oleaut32_ordinals =
    "2 SysAllocString SysReAllocString SysAllocStringLen SysReAllocStringLen SysFreeString SysStringLen VariantInit "
    "VariantClear VariantCopy VariantCopyInd VariantChangeType VariantTimeToDosDateTime DosDateTimeToVariantTime "
    "SafeArrayCreate SafeArrayDestroy SafeArrayGetDim SafeArrayGetElemsize SafeArrayGetUBound SafeArrayGetLBound "
    "SafeArrayLock SafeArrayUnlock SafeArrayAccessData SafeArrayUnaccessData SafeArrayGetElement SafeArrayPutElement "
    "SafeArrayCopy 149 SysStringByteLen SysAllocStringByteLen 200 GetErrorInfo SetErrorInfo CreateErrorInfo";

std::string_view name_among(std::string_view ordinals, uint32_t wanted) {
  for (uint32_t ordinal = 0; !ordinals.empty();) {
    const std::string_view word = take_field(ordinals, " ");
    const bool is_number = std::from_chars(word.data(), word.data() + word.size(), ordinal).ec == std::errc();
    if (!is_number && ordinal++ == wanted) return word;
  }
  return {};
}

}  // namespace

std::string stem_of(std::string_view dll) {
  constexpr std::string_view extension = ".dll";
  const size_t dot = dll.size() - std::min(dll.size(), extension.size());
  return lower_case(same_name(dll.substr(dot), extension) ? dll.substr(0, dot) : dll);
}

bool has_stem(std::string_view list, std::string_view stem) {
  while (!list.empty()) {
    const std::string_view word = take_field(list, " ");
    if (word.ends_with('*') ? stem.starts_with(word.substr(0, word.size() - 1)) : stem == word) return true;
  }
  return false;
}

bool is_part_of_windows(std::string_view dll) { return is_listed(dll, parts_of_windows); }

std::string_view name_of_ordinal(std::string_view dll, uint32_t ordinal) {
  const std::string stem = stem_of(dll);
  if (stem == "d3d12") return name_among("101 D3D12CreateDevice D3D12GetDebugInterface", ordinal);
  if (stem == "oleaut32") return name_among(oleaut32_ordinals, ordinal);
  if (stem != "ws2_32" && stem != "wsock32") return {};
  const std::string_view own = stem == "wsock32" ? name_among(where_wsock32_differs, ordinal) : "";
  return own.empty() ? name_among(winsock_ordinals, ordinal) : own;
}

}  // namespace dlgraft::pe
