// There are no Windows accounts, and no domain.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD NERR_UserNotFound = 2221, NERR_DCNotFound = 2453, NERR_WkstaNotStarted = 2138;

}  // namespace

WIN32_EXPORT_AS(netapi32, NetUserGetInfo, clearing<3, void*, answers<NERR_UserNotFound>>);
WIN32_EXPORT_AS(netapi32, NetGetDCName, clearing<2, void*, answers<NERR_DCNotFound>>);
WIN32_EXPORT_AS(netapi32, NetWkstaGetInfo, clearing<2, void*, answers<NERR_WkstaNotStarted>>);
WIN32_EXPORT_AS(netapi32, NetGetJoinInformation, clearing<1, void*, answers<NERR_WkstaNotStarted>>);
WIN32_EXPORT_AS(netapi32, NetStatisticsGet, clearing<4, void*, answers<NERR_WkstaNotStarted>>);
WIN32_EXPORT_AS(netapi32, NetApiBufferSize, answers<ERROR_INVALID_PARAMETER>);
WIN32_EXPORT_AS(netapi32, NetApiBufferFree, answers<ERROR_SUCCESS>);

}  // namespace dlgraft::win32
