// The process's modules and memory. kernel32 has each function too, with K32 before its name.
#include <algorithm>

#include "os/memory.h"
#include "os/process.h"
#include "os/system.h"
#include "win32/kernel32/modules.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/os/statistics.h"

namespace dlgraft::win32::psapi {
namespace {

BOOL list_processes(DWORD* ids, DWORD capacity_in_bytes, DWORD* used) {
  const bool has_room = capacity_in_bytes >= sizeof *ids;
  if (has_room) *ids = os::process_id();
  *used = has_room ? sizeof *ids : 0;
  return TRUE;
}

BOOL list_modules_ex(HANDLE process, HMODULE* modules, DWORD capacity_in_bytes, DWORD* needed, DWORD filter) {
  constexpr DWORD only_32_bit = 1, both_widths = 3;
  if (!is_this_process(process)) return FALSE;
  if (filter > both_widths) return failure(ERROR_INVALID_PARAMETER);
  if (needed == nullptr || (modules == nullptr && capacity_in_bytes != 0)) return failure(ERROR_NOACCESS);
  const auto all = filter != only_32_bit ? modules_seen_by_caller() : std::vector<HMODULE>();
  std::copy_n(all.begin(), std::min(all.size(), capacity_in_bytes / sizeof(HMODULE)), modules);
  *needed = static_cast<DWORD>(all.size() * sizeof(HMODULE));
  return TRUE;
}

BOOL list_modules(HANDLE process, HMODULE* modules, DWORD capacity_in_bytes, DWORD* needed) {
  return list_modules_ex(process, modules, capacity_in_bytes, needed, 0);
}

BOOL get_module_extent(HANDLE process, HMODULE module, ModuleExtent* extent, DWORD size) {
  if (size < sizeof *extent) return failure(ERROR_INSUFFICIENT_BUFFER);
  const auto found = is_this_process(process) ? extent_of_module(module) : std::nullopt;
  if (!found) return failure(ERROR_INVALID_HANDLE);
  *extent = *found;
  return TRUE;
}

// A name that does not fit is cut short.
template <typename Char, bool WithFolder>
DWORD get_module_name(HANDLE process, HMODULE module, Char* buffer, DWORD capacity) {
  const auto path = is_this_process(process) ? path_of_module(module) : std::nullopt;
  if (!path) return failure(ERROR_INVALID_HANDLE);
  if (buffer == nullptr || capacity == 0) return failure(ERROR_INVALID_PARAMETER);
  const auto name = text_as<Char>(path->substr(WithFolder ? 0 : path->rfind('\\') + 1));
  buffer[name.copy(buffer, capacity - 1)] = 0;
  return std::min(static_cast<DWORD>(name.size()), capacity);
}

struct MemoryCounters {
  DWORD size;
  DWORD page_faults;
  SIZE_T peak_working_set, working_set, pool_quotas[4], commit, peak_commit;
  SIZE_T private_bytes;  // only in the longer form
};

BOOL get_memory_counters(HANDLE process, void* buffer, DWORD size) {
  if (!is_this_process(process)) return FALSE;
  constexpr DWORD shorter_size = offsetof(MemoryCounters, private_bytes);
  if (size < shorter_size) return failure(ERROR_INSUFFICIENT_BUFFER);
  size = size < sizeof(MemoryCounters) ? shorter_size : sizeof(MemoryCounters);
  const os::ProcessMemory memory = os::process_memory();
  const MemoryCounters counters{size,
                                static_cast<DWORD>(memory.page_faults),
                                memory.peak_resident,
                                memory.resident,
                                {},
                                memory.private_data,
                                memory.peak_mapped,
                                memory.private_data};
  std::memcpy(buffer, &counters, size);
  return TRUE;
}

// The amounts are in pages.
struct Performance {
  DWORD size;
  SIZE_T commit, commit_limit, peak_commit, total, available, cache, kernel, kernel_paged, kernel_fixed, page_size;
  DWORD handles, processes, threads;
};

BOOL get_performance(Performance* performance, DWORD size) {
  if (size < sizeof *performance) return failure(ERROR_BAD_LENGTH);
  const os::MachineMemory memory = os::machine_memory();
  const os::MachineLoad load = os::machine_load();
  const size_t page = os::page_size();
  const size_t commit = load.promised_bytes / page, kernel = load.kernel_bytes / page;
  // The host keeps no peak, and may promise more than its limit.
  *performance = {sizeof *performance,
                  commit,
                  std::max(commit, load.promise_limit / page),
                  commit,
                  memory.total / page,
                  memory.available / page,
                  load.cached_bytes / page,
                  kernel,
                  0,
                  kernel,
                  page,
                  load.open_files,
                  1,
                  load.threads};
  return TRUE;
}

}  // namespace

#define PSAPI_EXPORT(name, ...)                 \
  WIN32_EXPORT_AS(kernel32, name, __VA_ARGS__); \
  WIN32_EXPORT_AS(kernel32, K32##name, __VA_ARGS__)

PSAPI_EXPORT(EnumProcesses, list_processes);
PSAPI_EXPORT(EnumProcessModules, list_modules);
PSAPI_EXPORT(EnumProcessModulesEx, list_modules_ex);
PSAPI_EXPORT(GetModuleInformation, get_module_extent);
PSAPI_EXPORT(GetModuleFileNameExA, get_module_name<char, true>);
PSAPI_EXPORT(GetModuleFileNameExW, get_module_name<WCHAR, true>);
PSAPI_EXPORT(GetModuleBaseNameA, get_module_name<char, false>);
PSAPI_EXPORT(GetModuleBaseNameW, get_module_name<WCHAR, false>);
PSAPI_EXPORT(GetProcessMemoryInfo, get_memory_counters);
PSAPI_EXPORT(GetPerformanceInfo, get_performance);

}  // namespace dlgraft::win32::psapi
