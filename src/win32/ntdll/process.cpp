// The process and the system, as ntdll describes them.
#include <bit>

#include "os/clock.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/system.h"
#include "win32/arch/windows_processor.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/threads.h"
#include "win32/kernel32/version.h"
#include "win32/kernel32/virtual_memory.h"
#include "win32/ntdll/status.h"
#include "win32/os/statistics.h"

namespace dlgraft::win32::nt {
namespace {

struct ProcessBasics {
  NTSTATUS exit_status;
  Peb* peb;
  uint64_t processors;
  LONG priority;
  ULONG_PTR id, parent;
};

struct SystemBasics {
  ULONG reserved, timer_ticks, page_size, page_count, lowest_page, highest_page, granularity;
  ULONG_PTR lowest_address, highest_address;
  uint64_t processors;
  BYTE processor_count;
};

uint64_t every_processor() { return ~uint64_t{0} >> (64 - count_processors()); }

template <typename Record>
NTSTATUS answer_with(const Record& record, void* buffer, ULONG size, ULONG* needed) {
  store_if_wanted(needed, sizeof record);
  if (size != sizeof record) return status_of_error(ERROR_BAD_LENGTH);
  std::memcpy(buffer, &record, sizeof record);
  return 0;
}

}  // namespace

WIN32_EXPORT(kernel32, Peb*, RtlGetCurrentPeb, ()) { return current_teb().peb; }

WIN32_EXPORT(kernel32, NTSTATUS, RtlGetVersion, (Version<WCHAR> * version)) {
  version->fill();
  return 0;
}

WIN32_EXPORT(kernel32, void, RtlGetNtVersionNumbers, (DWORD * major, DWORD* minor, DWORD* build)) {
  constexpr DWORD release_build = 0xf0000000;
  store_if_wanted(major, major_version);
  store_if_wanted(minor, minor_version);
  store_if_wanted(build, release_build | build_number);
}

WIN32_EXPORT(kernel32, NTSTATUS, NtQueryInformationProcess,
             (HANDLE process, DWORD kind, void* buffer, ULONG size, ULONG* needed)) {
  constexpr DWORD basics = 0, debugger_port = 7, peb_of_32_bits = 26;
  constexpr LONG usual_priority = 8;
  if (const NTSTATUS status = status_after([&] { return is_this_process(process); })) return status;
  if (kind == debugger_port || kind == peb_of_32_bits) return answer_with(ULONG_PTR{0}, buffer, size, needed);
  if (kind != basics) return STATUS_INVALID_INFO_CLASS;
  return answer_with(ProcessBasics{STILL_ACTIVE, current_teb().peb, every_processor(), usual_priority, os::process_id(),
                                   os::parent_process_id()},
                     buffer, size, needed);
}

WIN32_EXPORT(kernel32, NTSTATUS, NtQuerySystemInformation, (DWORD kind, void* buffer, ULONG size, ULONG* needed)) {
  if (kind != 0) return STATUS_INVALID_INFO_CLASS;
  const auto page_size = static_cast<ULONG>(os::page_size());
  const auto pages = static_cast<ULONG>(os::machine_memory().total / page_size);
  const uint64_t processors = every_processor();
  return answer_with(SystemBasics{0, ticks_per_second / 1000, page_size, pages, 1, pages, allocation_granularity,
                                  allocation_granularity, arch::windows_processor().highest_address, processors,
                                  static_cast<BYTE>(std::popcount(processors))},
                     buffer, size, needed);
}

WIN32_EXPORT_AS(kernel32, RtlExitUserProcess, exit_process);

// Null would end the other threads only.
WIN32_EXPORT(kernel32, NTSTATUS, NtTerminateProcess, (HANDLE process, NTSTATUS exit_code)) {
  return status_after([&] { return terminate_process(process, exit_code); });
}

WIN32_EXPORT(kernel32, int64_t, RtlGetSystemTimePrecise, ()) { return file_time_of(os::wall_clock()).ticks(); }
WIN32_EXPORT(kernel32, NTSTATUS, NtQuerySystemTime, (int64_t * time)) {
  *time = api_RtlGetSystemTimePrecise();
  return 0;
}
WIN32_EXPORT_AS(kernel32, RtlQueryPerformanceCounter, query_counter);
WIN32_EXPORT_AS(kernel32, RtlQueryPerformanceFrequency, query_counter_frequency);

}  // namespace dlgraft::win32::nt
