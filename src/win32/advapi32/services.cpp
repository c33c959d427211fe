// A service manager that has no services, and lets none be installed.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_SERVICE_DOES_NOT_EXIST = 1060, ERROR_FAILED_SERVICE_CONTROLLER_CONNECT = 1063;
struct ServiceManager;

template <typename Char>
HANDLE open_service_manager(const Char* machine, const Char* /*database*/, DWORD access) {
  constexpr DWORD create_lock_configure_or_all = 0x2 | 0x8 | 0x20 | 0x10000000;
  if (!narrow(machine).empty()) return failure(ERROR_BAD_NETPATH);
  if (access & create_lock_configure_or_all) return failure(ERROR_ACCESS_DENIED);
  return empty_collection<ServiceManager>();
}

BOOL list_services(HANDLE manager, DWORD /*type*/, DWORD /*state*/, void*, DWORD, DWORD* needed, DWORD* count,
                   DWORD* resume) {
  if (manager != empty_collection<ServiceManager>()) return failure(ERROR_INVALID_HANDLE);
  for (DWORD* out : {needed, count, resume}) store_if_wanted(out, 0);
  return TRUE;
}

BOOL list_services_ex(HANDLE manager, DWORD /*level*/, DWORD type, DWORD state, void* buffer, DWORD size, DWORD* needed,
                      DWORD* count, DWORD* resume) {
  return list_services(manager, type, state, buffer, size, needed, count, resume);
}

}  // namespace

WIN32_EXPORT_A_AND_W(advapi32, OpenSCManager, open_service_manager);
WIN32_EXPORT_BOTH_AS(advapi32, EnumServicesStatus, list_services);
WIN32_EXPORT_BOTH_AS(advapi32, EnumServicesStatusEx, list_services_ex);
WIN32_EXPORT_AS(advapi32, CloseServiceHandle, if_collection<ServiceManager, answers<TRUE>>);
WIN32_EXPORT_BOTH_AS(advapi32, OpenService, if_collection<ServiceManager, fails_with<ERROR_SERVICE_DOES_NOT_EXIST>>);
WIN32_EXPORT_BOTH_AS(advapi32, CreateService, if_collection<ServiceManager, fails_with<ERROR_ACCESS_DENIED>>);
WIN32_EXPORT_BOTH_AS(advapi32, StartServiceCtrlDispatcher, fails_with<ERROR_FAILED_SERVICE_CONTROLLER_CONNECT>);

// These take a service's handle.
WIN32_EXPORT_AS(advapi32, QueryServiceStatus, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, QueryServiceStatusEx, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_BOTH_AS(advapi32, QueryServiceConfig, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_BOTH_AS(advapi32, StartService, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, ControlService, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, DeleteService, fails_with<ERROR_INVALID_HANDLE>);

}  // namespace dlgraft::win32
