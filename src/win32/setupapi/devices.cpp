// Every list of devices is empty.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD CR_NO_SUCH_DEVNODE = 0xd, CR_INVALID_DEVNODE = 0x5, CR_INVALID_POINTER = 0x3, CR_BUFFER_SMALL = 0x1a;
struct DeviceSet;

// The size of an empty list of texts, which is its terminator.
DWORD size_of_device_list(ULONG* size) {
  store_if_wanted(size, 1);
  return size != nullptr ? 0 : CR_INVALID_POINTER;
}

template <typename Char>
DWORD list_devices(const Char* /*filter*/, Char* buffer, ULONG capacity) {
  if (buffer == nullptr) return CR_INVALID_POINTER;
  if (capacity == 0) return CR_BUFFER_SMALL;
  *buffer = 0;
  return 0;
}

template <typename Char>
DWORD list_device_interfaces(const void* /*guid*/, const Char* device, Char* buffer, ULONG capacity) {
  return list_devices(device, buffer, capacity);
}

}  // namespace

WIN32_EXPORT_BOTH_AS(setupapi, SetupDiGetClassDevs, empty_collection<DeviceSet>);
WIN32_EXPORT_BOTH_AS(setupapi, SetupDiGetClassDevsEx, empty_collection<DeviceSet>);
WIN32_EXPORT_AS(setupapi, SetupDiCreateDeviceInfoList, empty_collection<DeviceSet>);
WIN32_EXPORT_AS(setupapi, SetupDiDestroyDeviceInfoList, if_collection<DeviceSet, answers<TRUE>>);
WIN32_EXPORT_AS(setupapi, SetupDiEnumDeviceInfo, if_collection<DeviceSet, fails_with<ERROR_NO_MORE_ITEMS>>);
WIN32_EXPORT_AS(setupapi, SetupDiEnumDeviceInterfaces, if_collection<DeviceSet, fails_with<ERROR_NO_MORE_ITEMS>>);

// These take a member of the set.
WIN32_EXPORT_BOTH_AS(setupapi, SetupDiGetDeviceRegistryProperty,
                     if_collection<DeviceSet, fails_with<ERROR_INVALID_PARAMETER>>);
WIN32_EXPORT_BOTH_AS(setupapi, SetupDiGetDeviceInstanceId,
                     if_collection<DeviceSet, fails_with<ERROR_INVALID_PARAMETER>>);
WIN32_EXPORT_BOTH_AS(setupapi, SetupDiGetDeviceInterfaceDetail,
                     if_collection<DeviceSet, fails_with<ERROR_INVALID_PARAMETER>>);
WIN32_EXPORT_AS(setupapi, SetupDiGetDevicePropertyW, if_collection<DeviceSet, fails_with<ERROR_INVALID_PARAMETER>>);
WIN32_EXPORT_AS(setupapi, SetupDiOpenDevRegKey, fails_with<ERROR_INVALID_PARAMETER, -1>);

WIN32_EXPORT_BOTH_AS(setupapi, CM_Get_Device_ID_List_Size, size_of_device_list);
WIN32_EXPORT_BOTH_AS(setupapi, CM_Get_Device_Interface_List_Size, size_of_device_list);
WIN32_EXPORT_A_AND_W(setupapi, CM_Get_Device_ID_List, list_devices);
WIN32_EXPORT_A_AND_W(setupapi, CM_Get_Device_Interface_List, list_device_interfaces);
WIN32_EXPORT_BOTH_AS(setupapi, CM_Locate_DevNode, clearing<0, DWORD, answers<CR_NO_SUCH_DEVNODE>>);
WIN32_EXPORT_BOTH_AS(setupapi, CM_Get_Device_ID, answers<CR_INVALID_DEVNODE>);
WIN32_EXPORT_AS(setupapi, CM_Get_Parent, answers<CR_INVALID_DEVNODE>);
WIN32_EXPORT_AS(setupapi, CM_Get_DevNode_Status, answers<CR_INVALID_DEVNODE>);
WIN32_EXPORT_AS(setupapi, CM_Get_DevNode_PropertyW, answers<CR_INVALID_DEVNODE>);

}  // namespace dlgraft::win32
