// There are no performance counters. A query opens, and none can be added to it.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD PDH_CSTATUS_NO_OBJECT = 0xc0000bb8, PDH_INVALID_HANDLE = 0xc0000bbc, PDH_INVALID_ARGUMENT = 0xc0000bbd,
                PDH_NO_DATA = 0x800007d5;
struct CounterQuery;

DWORD open_counter_query(const void* /*source*/, uintptr_t /*context*/, HANDLE* query) {
  store_if_wanted(query, empty_collection<CounterQuery>());
  return query != nullptr ? 0 : PDH_INVALID_ARGUMENT;
}

template <DWORD status>
DWORD query_answers(HANDLE query) {
  return query == empty_collection<CounterQuery>() ? status : PDH_INVALID_HANDLE;
}

}  // namespace

WIN32_EXPORT_BOTH_AS(pdh, PdhOpenQuery, open_counter_query);
WIN32_EXPORT_AS(pdh, PdhCloseQuery, query_answers<0>);
WIN32_EXPORT_AS(pdh, PdhCollectQueryData, query_answers<PDH_NO_DATA>);
WIN32_EXPORT_BOTH_AS(pdh, PdhAddCounter, query_answers<PDH_CSTATUS_NO_OBJECT>);
WIN32_EXPORT_BOTH_AS(pdh, PdhAddEnglishCounter, query_answers<PDH_CSTATUS_NO_OBJECT>);
WIN32_EXPORT_AS(pdh, PdhGetFormattedCounterValue, answers<PDH_INVALID_HANDLE>);
WIN32_EXPORT_AS(pdh, PdhRemoveCounter, answers<PDH_INVALID_HANDLE>);

}  // namespace dlgraft::win32
