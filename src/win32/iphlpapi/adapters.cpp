// There are no network adapters.
#include "win32/answers.h"

namespace dlgraft::win32 {

WIN32_EXPORT_AS(iphlpapi, GetAdaptersAddresses, answers<ERROR_NO_DATA>);
WIN32_EXPORT_AS(iphlpapi, GetAdaptersInfo, answers<ERROR_NO_DATA>);
WIN32_EXPORT_AS(iphlpapi, GetNetworkParams, answers<ERROR_NO_DATA>);
WIN32_EXPORT_AS(iphlpapi, GetInterfaceInfo, answers<ERROR_NO_DATA>);
WIN32_EXPORT_AS(iphlpapi, GetIfTable2, clearing<0, void*, answers<ERROR_NOT_FOUND>>);
WIN32_EXPORT_AS(iphlpapi, GetIpForwardTable2, clearing<1, void*, answers<ERROR_NOT_FOUND>>);
WIN32_EXPORT_AS(iphlpapi, GetUnicastIpAddressTable, clearing<1, void*, answers<ERROR_NOT_FOUND>>);
WIN32_EXPORT_AS(iphlpapi, NotifyRouteChange2, clearing<4, HANDLE, answers<ERROR_NOT_SUPPORTED>>);
WIN32_EXPORT_AS(iphlpapi, NotifyIpInterfaceChange, clearing<4, HANDLE, answers<ERROR_NOT_SUPPORTED>>);
WIN32_EXPORT_AS(iphlpapi, CancelMibChangeNotify2, answers<ERROR_INVALID_PARAMETER>);
WIN32_EXPORT_AS(iphlpapi, if_nametoindex, answers<0>);
WIN32_EXPORT_AS(iphlpapi, if_indextoname, answers<0>);
WIN32_EXPORT_AS(iphlpapi, FreeMibTable, answers<0>);

}  // namespace dlgraft::win32
