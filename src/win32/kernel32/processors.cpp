// Processors, and how threads use them. A DLL sees one group: the first 64 processors that the process may run on,
// numbered from zero.
#include <algorithm>
#include <array>
#include <bit>

#include "os/memory.h"
#include "os/process.h"
#include "os/system.h"
#include "win32/arch/windows_processor.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/kernel32/threads.h"
#include "win32/kernel32/virtual_memory.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {
namespace {

using ProcessorMask = uint64_t;

const std::vector<uint32_t>& processors() {
  static Immortal<std::vector<uint32_t>> numbers([] {
    std::vector<uint32_t> allowed = os::allowed_processors(os::process_id());
    allowed.resize(std::clamp<size_t>(allowed.size(), 1, 64));
    return allowed;
  }());
  return *numbers;
}

DWORD processor_count() { return static_cast<DWORD>(processors().size()); }
ProcessorMask all_processors() { return ~ProcessorMask{0} >> (64 - processor_count()); }

ProcessorMask affinity_of(uint32_t thread) {
  const std::vector<uint32_t> allowed = os::allowed_processors(thread);
  ProcessorMask mask = 0;
  for (DWORD index = 0; index < processor_count(); ++index) {
    if (std::binary_search(allowed.begin(), allowed.end(), processors()[index])) mask |= ProcessorMask{1} << index;
  }
  return mask;
}

bool set_affinity(uint32_t thread, ProcessorMask mask) {
  if (mask == 0 || (mask & ~all_processors())) return failure(ERROR_INVALID_PARAMETER);
  std::vector<uint32_t> chosen;
  for (; mask != 0; mask &= mask - 1) chosen.push_back(processors()[static_cast<size_t>(std::countr_zero(mask))]);
  return succeeded(os::set_allowed_processors(thread, chosen));
}

// The host has masks only for threads. Zero until it is set.
constinit std::atomic<ProcessorMask> process_affinity{0};

struct GroupAffinity {
  ProcessorMask mask = 0;
  WORD group = 0;
  WORD reserved[3] = {};
};

enum class Relation : uint32_t { core, node, cache, package, group, all = 0xffff };

// A set of processors that share something. `details` starts the union in both of Windows' structures.
struct Relationship {
  Relation relation;
  uint32_t identity;
  std::array<uint32_t, 3> details;
  ProcessorMask members;
};

std::vector<Relationship> relationships() {
  std::vector<Relationship> found;
  for (DWORD index = 0; index < processor_count(); ++index) {
    const auto join = [&](Relation relation, uint32_t identity, std::array<uint32_t, 3> details = {}) {
      auto same = std::find_if(found.begin(), found.end(), [&](const Relationship& known) {
        return known.relation == relation && known.identity == identity && known.details == details;
      });
      if (same == found.end()) same = found.insert(same, {relation, identity, details, 0});
      same->members |= ProcessorMask{1} << index;
    };
    const os::ProcessorPlace place = os::place_of_processor(processors()[index]);
    join(Relation::package, place.package);
    join(Relation::core, place.core);
    for (const os::ProcessorCache& cache : place.caches) {
      const uint32_t type = cache.holds_code == cache.holds_data ? 0 : cache.holds_code ? 1 : 2;
      join(Relation::cache, cache.first_sharer,
           {cache.level | uint32_t{cache.ways} << 8 | uint32_t{cache.line_size} << 16, cache.size, type});
    }
    join(Relation::node, 0);
  }
  for (Relationship& each : found) {
    constexpr uint32_t LTP_PC_SMT = 1;
    if (each.relation == Relation::core && std::popcount(each.members) > 1) each.details[0] = LTP_PC_SMT;
  }
  return found;
}

// The variable-sized records of GetLogicalProcessorInformationEx.
template <size_t DetailWords>
struct LongRecord {
  Relation relation;
  DWORD size = sizeof(LongRecord);
  std::array<uint32_t, DetailWords> details = {};
  WORD reserved = 0;
  WORD group_count = 1;
  GroupAffinity members = {};
};
using CacheRecord = LongRecord<7>;
using PlainRecord = LongRecord<5>;

struct GroupRecord {
  Relation relation = Relation::group;
  DWORD size = sizeof(GroupRecord);
  WORD most_groups = 1, active_groups = 1;
  BYTE reserved[20] = {};
  BYTE most_processors = static_cast<BYTE>(processor_count()), active_processors = most_processors;
  BYTE more_reserved[38] = {};
  ProcessorMask members = all_processors();
};

struct ShortRecord {
  ProcessorMask members;
  Relation relation;
  DWORD padding;
  std::array<uint32_t, 3> details;
  DWORD more_padding;
};
static_assert(sizeof(CacheRecord) == 56 && sizeof(PlainRecord) == 48 && sizeof(GroupRecord) == 80 &&
              sizeof(ShortRecord) == 32);

template <typename Record>
void append_record(std::string& out, const Record& record) {
  out.append(reinterpret_cast<const char*>(&record), sizeof record);
}

template <typename Record>
Record long_record(const Relationship& relationship) {
  Record record{.relation = relationship.relation, .members = {relationship.members}};
  std::copy(relationship.details.begin(), relationship.details.end(), record.details.begin());
  return record;
}

BOOL give_records(const std::string& records, char* buffer, DWORD* size) {
  if (size == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const DWORD room = std::exchange(*size, static_cast<DWORD>(records.size()));
  if (room < *size || buffer == nullptr) return failure(ERROR_INSUFFICIENT_BUFFER);
  records.copy(buffer, records.size());
  return TRUE;
}

struct SystemInformation {
  DWORD architecture;
  DWORD page_size;
  uint64_t lowest_address, highest_address;
  ProcessorMask processors;
  DWORD processor_count, processor_type, granularity;
  WORD level, revision;
};

void get_system_information(SystemInformation* information) {
  const arch::WindowsProcessor processor = arch::windows_processor();
  *information = {processor.architecture, static_cast<DWORD>(os::page_size()),
                  allocation_granularity, processor.highest_address,
                  all_processors(),       processor_count(),
                  processor.type,         allocation_granularity,
                  processor.level,        processor.revision};
}

DWORD count_in_group(WORD group) {
  constexpr WORD ALL_PROCESSOR_GROUPS = 0xffff;
  if (group != 0 && group != ALL_PROCESSOR_GROUPS) return failure(ERROR_INVALID_PARAMETER);
  return processor_count();
}

WORD group_count() { return 1; }

}  // namespace

bool set_thread_affinity(uint32_t id, uint64_t mask) { return set_affinity(id, mask); }
uint64_t thread_affinity(uint32_t id) { return affinity_of(id); }
uint32_t count_processors() { return processor_count(); }

WIN32_EXPORT_AS(kernel32, GetSystemInfo, get_system_information);
WIN32_EXPORT_AS(kernel32, GetNativeSystemInfo, get_system_information);
WIN32_EXPORT_AS(kernel32, GetActiveProcessorCount, count_in_group);
WIN32_EXPORT_AS(kernel32, GetMaximumProcessorCount, count_in_group);
WIN32_EXPORT_AS(kernel32, GetActiveProcessorGroupCount, group_count);
WIN32_EXPORT_AS(kernel32, GetMaximumProcessorGroupCount, group_count);

WIN32_EXPORT(kernel32, BOOL, IsProcessorFeaturePresent, (DWORD feature)) {
  return arch::has_windows_processor_feature(feature);
}

WIN32_EXPORT(kernel32, BOOL, GetNumaHighestNodeNumber, (ULONG * highest)) {
  *highest = 0;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, GetNumaProcessorNode, (BYTE processor, BYTE* node)) {
  const bool exists = processor < 64 && (all_processors() >> processor & 1) != 0;
  *node = exists ? 0 : UINT8_MAX;
  return exists ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
}

WIN32_EXPORT(kernel32, BOOL, GetNumaNodeProcessorMask, (BYTE node, ProcessorMask* mask)) {
  if (node != 0) return failure(ERROR_INVALID_PARAMETER);
  *mask = all_processors();
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, GetNumaNodeProcessorMaskEx, (WORD node, GroupAffinity* affinity)) {
  if (node != 0) return failure(ERROR_INVALID_PARAMETER);
  *affinity = {all_processors()};
  return TRUE;
}

WIN32_EXPORT(kernel32, DWORD, GetCurrentProcessorNumber, ()) {
  const auto place = std::lower_bound(processors().begin(), processors().end(), os::current_processor());
  return static_cast<DWORD>(place - processors().begin()) % processor_count();
}

// A PROCESSOR_NUMBER: the group, and then the number within it.
WIN32_EXPORT(kernel32, void, GetCurrentProcessorNumberEx, (WORD * number)) {
  number[0] = 0;
  number[1] = static_cast<WORD>(api_GetCurrentProcessorNumber());
}

WIN32_EXPORT(kernel32, BOOL, GetLogicalProcessorInformation, (char* buffer, DWORD* size)) {
  std::string records;
  for (const Relationship& each : relationships()) {
    append_record(records, ShortRecord{each.members, each.relation, 0, each.details, 0});
  }
  return give_records(records, buffer, size);
}

WIN32_EXPORT(kernel32, BOOL, GetLogicalProcessorInformationEx, (Relation wanted, char* buffer, DWORD* size)) {
  std::string records;
  for (const Relationship& each : relationships()) {
    if (wanted != Relation::all && wanted != each.relation) continue;
    each.relation == Relation::cache ? append_record(records, long_record<CacheRecord>(each))
                                     : append_record(records, long_record<PlainRecord>(each));
  }
  if (wanted == Relation::all || wanted == Relation::group) append_record(records, GroupRecord());
  if (records.empty()) return failure(ERROR_NOT_FOUND);
  return give_records(records, buffer, size);
}

WIN32_EXPORT(kernel32, BOOL, GetProcessAffinityMask, (HANDLE process, ProcessorMask* own, ProcessorMask* system)) {
  if (!is_this_process(process)) return FALSE;
  store_if_wanted(own, process_affinity != 0 ? process_affinity.load() : all_processors());
  store_if_wanted(system, all_processors());
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetProcessAffinityMask, (HANDLE process, ProcessorMask mask)) {
  if (!is_this_process(process)) return FALSE;
  for (const uint32_t thread : os::threads_of_this_process()) {
    // A thread may have ended since it was listed.
    if (!set_affinity(thread, mask) && last_error() != ERROR_INVALID_HANDLE) return FALSE;
  }
  process_affinity = mask;
  return TRUE;
}

WIN32_EXPORT(kernel32, ProcessorMask, SetThreadAffinityMask, (HANDLE handle, ProcessorMask mask)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return 0;
  if (thread->ending()) return failure(ERROR_ACCESS_DENIED);
  const ProcessorMask before = affinity_of(thread->id());
  return set_affinity(thread->id(), mask) ? before : 0;
}

WIN32_EXPORT(kernel32, BOOL, GetThreadGroupAffinity, (HANDLE handle, GroupAffinity* affinity)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (thread) *affinity = {affinity_of(thread->id())};
  return thread != nullptr;
}

WIN32_EXPORT(kernel32, BOOL, SetThreadGroupAffinity,
             (HANDLE handle, const GroupAffinity* wanted, GroupAffinity* before)) {
  if (wanted->group != 0) return failure(ERROR_INVALID_PARAMETER);
  const ProcessorMask mask = api_SetThreadAffinityMask(handle, wanted->mask);
  if (mask != 0) store_if_wanted(before, {mask});
  return mask != 0;
}

}  // namespace dlgraft::win32
