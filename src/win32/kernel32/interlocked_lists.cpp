// Singly linked lists that several threads may change at once: the SList functions.
#include <utility>
#include "base/units.h"
#include "os/thread.h"
#include "win32/export.h"

namespace dlgraft::win32 {
namespace {

struct ListEntry {
  ListEntry* next;
};

// SLIST_HEADER. Windows changes it with a 16-byte compare-and-swap; here it is under mutex_of_list().
struct ListHead {
  uint16_t depth = 0;
  ListEntry* first = nullptr;
};

// Lists whose addresses hash alike share one.
os::Mutex& mutex_of_list(const ListHead* list) {
  struct alignas(64) CacheLine {
    os::Mutex mutex;
  };
  static constinit CacheLine lines[64];
  return lines[address_of(list).value * 0x9e3779b97f4a7c15 >> 58].mutex;
}

}  // namespace

WIN32_EXPORT(kernel32, void, InitializeSListHead, (ListHead * list)) { new (list) ListHead(); }

WIN32_EXPORT(kernel32, ListEntry*, InterlockedPushListSListEx,
             (ListHead * list, ListEntry* first, ListEntry* last, ULONG count)) {
  const os::Locked locked(mutex_of_list(list));
  list->depth = static_cast<uint16_t>(list->depth + count);
  return last->next = std::exchange(list->first, first);
}
WIN32_EXPORT_AS(kernel32, InterlockedPushListSList, api_InterlockedPushListSListEx);

WIN32_EXPORT(kernel32, ListEntry*, InterlockedPushEntrySList, (ListHead * list, ListEntry* entry)) {
  return api_InterlockedPushListSListEx(list, entry, entry, 1);
}

WIN32_EXPORT(kernel32, ListEntry*, InterlockedPopEntrySList, (ListHead * list)) {
  const os::Locked locked(mutex_of_list(list));
  if (list->first == nullptr) return nullptr;
  --list->depth;
  return std::exchange(list->first, list->first->next);
}

WIN32_EXPORT(kernel32, ListEntry*, InterlockedFlushSList, (ListHead * list)) {
  const os::Locked locked(mutex_of_list(list));
  return std::exchange(*list, {}).first;
}

WIN32_EXPORT(kernel32, WORD, QueryDepthSList, (ListHead * list)) {
  const os::Locked locked(mutex_of_list(list));
  return list->depth;
}

}  // namespace dlgraft::win32
