// Tool help's snapshots. The only process in them is this one, and its threads are those that DLLs have run on.
#include "os/process.h"
#include "os/thread.h"
#include "win32/kernel32/handles.h"
#include "win32/kernel32/modules.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/os/statistics.h"

namespace dlgraft::win32 {
namespace {

constexpr LONG usual_priority = 8;

struct SeenModule {
  ModuleExtent extent;
  std::string path;
};

class Snapshot final : public ObjectOfKind<ObjectKind::snapshot> {
 public:
  template <typename Item>
  struct List {
    std::vector<Item> items;
    std::atomic<size_t> taken{0};
  };

  List<DWORD> processes;  // how many threads each has
  List<DWORD> threads;
  List<SeenModule> modules;
};

std::string_view last_part_of(std::string_view path) { return path.substr(path.rfind('\\') + 1); }

template <typename Char>
struct ProcessEntry {
  static constexpr auto list = &Snapshot::processes;
  DWORD size, usage, id;
  ULONG_PTR heap;
  DWORD module, thread_count, parent;
  LONG priority;
  DWORD flags;
  Char name[MAX_PATH];

  void fill(DWORD threads) {
    *this = {size, 0, os::process_id(), 0, 0, threads, os::parent_process_id(), usual_priority, 0, {}};
    copy_or_measure(last_part_of(path_of_module(nullptr).value_or("")), name, MAX_PATH);
  }
};

struct ThreadEntry {
  static constexpr auto list = &Snapshot::threads;
  DWORD size, usage, id, process;
  LONG priority, priority_change;
  DWORD flags;

  void fill(DWORD thread) { *this = {size, 0, thread, os::process_id(), usual_priority, 0, 0}; }
};

template <typename Char>
struct ModuleEntry {
  static constexpr auto list = &Snapshot::modules;
  DWORD size, id, process, usage[2];
  void* base;
  DWORD image_size;
  HMODULE handle;
  Char name[256], path[MAX_PATH];

  void fill(const SeenModule& module) {
    const ModuleExtent& extent = module.extent;
    *this = {size, 1, os::process_id(), {0xffff, 0xffff}, extent.base, extent.size, extent.base, {}, {}};
    copy_or_measure(last_part_of(module.path), name, sizeof name / sizeof(Char));
    copy_or_measure(module.path, path, MAX_PATH);
  }
};

template <typename Entry, bool First>
BOOL take_entry(HANDLE handle, Entry* entry) {
  const auto snapshot = object_of<Snapshot>(handle);
  if (!snapshot) return FALSE;
  if (entry->size < sizeof *entry) return failure(ERROR_INSUFFICIENT_BUFFER);
  auto& list = *snapshot.*Entry::list;
  if (First) list.taken = 0;
  const size_t index = list.taken++;
  if (index >= list.items.size()) return failure(ERROR_NO_MORE_FILES);
  entry->fill(list.items[index]);
  return TRUE;
}

}  // namespace

WIN32_EXPORT(kernel32, HANDLE, CreateToolhelp32Snapshot, (DWORD flags, DWORD process)) {
  constexpr DWORD of_processes = 0x2, of_threads = 0x4, of_modules = 0x8;
  if ((flags & of_modules) && process != 0 && process != os::process_id()) {
    return failure(ERROR_INVALID_PARAMETER, invalid_handle());
  }
  auto snapshot = std::make_shared<Snapshot>();
  std::vector<DWORD> threads;
  for_each_thread([&](Thread& thread) { threads.push_back(static_cast<DWORD>(thread.teb.thread_id)); });
  if (flags & of_processes) snapshot->processes.items = {static_cast<DWORD>(threads.size())};
  if (flags & of_threads) snapshot->threads.items = std::move(threads);
  for (HMODULE module : flags& of_modules ? modules_seen_by_caller() : std::vector<HMODULE>()) {
    const auto extent = extent_of_module(module);
    if (extent) snapshot->modules.items.push_back({*extent, path_of_module(module).value_or("")});
  }
  return open_handle(std::move(snapshot));
}

#define FIRST_AND_NEXT(kind, suffix, Entry)                                  \
  WIN32_EXPORT_AS(kernel32, kind##32First##suffix, take_entry<Entry, true>); \
  WIN32_EXPORT_AS(kernel32, kind##32Next##suffix, take_entry<Entry, false>)

FIRST_AND_NEXT(Process, , ProcessEntry<char>);
FIRST_AND_NEXT(Process, W, ProcessEntry<WCHAR>);
FIRST_AND_NEXT(Module, , ModuleEntry<char>);
FIRST_AND_NEXT(Module, W, ModuleEntry<WCHAR>);
FIRST_AND_NEXT(Thread, , ThreadEntry);

}  // namespace dlgraft::win32
