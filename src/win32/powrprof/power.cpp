// The host's power management is out of a DLL's sight.
#include "win32/answers.h"

namespace dlgraft::win32 {

WIN32_EXPORT_AS(powrprof, PowerRegisterSuspendResumeNotification, clearing<2, HANDLE, answers<ERROR_NOT_SUPPORTED>>);
WIN32_EXPORT_AS(powrprof, PowerUnregisterSuspendResumeNotification, answers<ERROR_INVALID_PARAMETER>);
WIN32_EXPORT_AS(powrprof, PowerGetActiveScheme, clearing<1, void*, answers<ERROR_FILE_NOT_FOUND>>);
WIN32_EXPORT_AS(powrprof, CallNtPowerInformation, answers</*STATUS_NOT_SUPPORTED*/ 0xc00000bb>);

}  // namespace dlgraft::win32
