// Event tracing with no session listening, where Windows too accepts each event and drops it. There is no event log.
#include "base/units.h"
#include "win32/answers.h"
#include "win32/bcrypt/random.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD RPC_S_SERVER_UNAVAILABLE = 1722;
struct TraceProvider;

DWORD register_provider(const void* guid, const void* /*callback*/, void* /*context*/, HANDLE* registration) {
  if (guid == nullptr || registration == nullptr) return ERROR_INVALID_PARAMETER;
  *registration = empty_collection<TraceProvider>();
  return ERROR_SUCCESS;
}

using ActivityId = std::array<std::byte, 16>;

struct TraceClass {
  const void* guid;
  HANDLE registration;
};

DWORD register_trace_guids(const void* callback, void* context, const void* guid, ULONG count, TraceClass* classes,
                           const void*, const void*, HANDLE* registration) {
  if (callback == nullptr) return ERROR_INVALID_PARAMETER;
  for (ULONG i = 0; classes != nullptr && i < count; ++i) classes[i].registration = empty_collection<TraceProvider>();
  return register_provider(guid, callback, context, registration);
}

}  // namespace

WIN32_EXPORT_AS(advapi32, EventRegister, register_provider);
WIN32_EXPORT_BOTH_AS(advapi32, RegisterTraceGuids, register_trace_guids);
WIN32_EXPORT_AS(advapi32, EventUnregister, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, UnregisterTraceGuids, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, EventSetInformation, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, EventWrite, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, EventWriteEx, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, EventWriteString, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, EventWriteTransfer, answers<ERROR_SUCCESS>);
WIN32_EXPORT_AS(advapi32, EventEnabled, answers<FALSE>);
WIN32_EXPORT_AS(advapi32, EventProviderEnabled, answers<FALSE>);

// Each thread has the ID of its current activity.
WIN32_EXPORT(advapi32, DWORD, EventActivityIdControl, (ULONG request, ActivityId* id)) {
  enum Request { get = 1, set, create, get_and_set, create_and_set };
  struct Activity final : ThreadState {
    ActivityId id{};
  };
  if (id == nullptr || request < get || request > create_and_set) return ERROR_INVALID_PARAMETER;
  ActivityId& current = per_thread<Activity>().id;
  if ((request == create || request == create_and_set) && !fill_with_random(*id)) return last_error();
  if (request == get) *id = current;
  if (request == set) current = *id;
  if (request >= get_and_set) std::swap(current, *id);
  return ERROR_SUCCESS;
}

// These take a session's handle.
WIN32_EXPORT_AS(advapi32, GetTraceLoggerHandle, fails_with<ERROR_INVALID_HANDLE, -1>);
WIN32_EXPORT_AS(advapi32, GetTraceEnableFlags, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, GetTraceEnableLevel, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, TraceEvent, answers<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, TraceMessage, answers<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, TraceMessageVa, answers<ERROR_INVALID_HANDLE>);

WIN32_EXPORT_BOTH_AS(advapi32, RegisterEventSource, fails_with<RPC_S_SERVER_UNAVAILABLE>);
WIN32_EXPORT_BOTH_AS(advapi32, OpenEventLog, fails_with<RPC_S_SERVER_UNAVAILABLE>);
WIN32_EXPORT_BOTH_AS(advapi32, ReportEvent, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, DeregisterEventSource, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(advapi32, CloseEventLog, fails_with<ERROR_INVALID_HANDLE>);

}  // namespace dlgraft::win32
