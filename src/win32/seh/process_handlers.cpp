#include "win32/seh/process_handlers.h"

#include <algorithm>
#include <vector>

#include "os/thread.h"
#include "win32/export.h"
#include "win32/loader.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

using Filter = LONG(WINAPI*)(ExceptionPointers*);

// Windows would call into a DLL that was unloaded with its handler still set. Here that handler is passed over.
class Handler {
 public:
  constexpr Handler() = default;
  explicit Handler(Filter filter) : filter_(filter), home_(serial_of_dll_at(address_of(filter))) {}

  Filter filter() const { return home_ == serial_of_dll_at(address_of(filter_)) ? filter_ : nullptr; }
  LONG call(ExceptionPointers& pointers) const {
    return filter() != nullptr ? call_dll(filter_, &pointers) : continue_search;
  }

 private:
  Filter filter_ = nullptr;
  uint64_t home_ = 0;
};

constinit os::Mutex handlers_mutex;
constinit Handler top_level_filter;

// No lock is held while a handler runs: it may add or remove handlers, or never return.
class HandlerList {
 public:
  // The handle is the handler's rank.
  intptr_t add(bool first, Filter filter) {
    const os::Locked locked(handlers_mutex);
    if (entries_ == nullptr) entries_ = new std::vector<Entry>();
    const intptr_t rank = first ? --lowest_rank_ : ++highest_rank_;
    entries_.load()->insert(first ? entries_.load()->begin() : entries_.load()->end(), {rank, Handler(filter)});
    return rank;
  }

  bool remove(intptr_t rank) {
    const os::Locked locked(handlers_mutex);
    return entries_ != nullptr && std::erase_if(*entries_, [&](const Entry& entry) { return entry.rank == rank; }) != 0;
  }

  bool call(ExceptionPointers& pointers) const {
    for (auto entry = after(0); entry; entry = after(entry->rank)) {
      if (entry->handler.call(pointers) == continue_execution) return true;
    }
    return false;
  }

 private:
  struct Entry {
    intptr_t rank;
    Handler handler;
  };

  std::optional<Entry> after(intptr_t rank) const {
    if (entries_ == nullptr) return std::nullopt;
    const os::Locked locked(handlers_mutex);
    const auto found = std::ranges::upper_bound(*entries_, rank, {}, &Entry::rank);
    return found != entries_.load()->end() ? std::optional(*found) : std::nullopt;
  }

  std::atomic<std::vector<Entry>*> entries_{nullptr};
  intptr_t lowest_rank_ = INTPTR_MAX / 2;
  intptr_t highest_rank_ = INTPTR_MAX / 2;
};

constinit HandlerList vectored_handlers;
constinit HandlerList continue_handlers;

Handler current_top_level_filter() {
  const os::Locked locked(handlers_mutex);
  return top_level_filter;
}

}  // namespace

bool call_vectored_handlers(ExceptionPointers& pointers) { return vectored_handlers.call(pointers); }
void call_continue_handlers(ExceptionPointers& pointers) { continue_handlers.call(pointers); }
LONG call_top_level_filter(ExceptionPointers& pointers) { return current_top_level_filter().call(pointers); }

WIN32_EXPORT(kernel32, intptr_t, AddVectoredExceptionHandler, (ULONG first, Filter handler)) {
  return vectored_handlers.add(first != 0, handler);
}
WIN32_EXPORT(kernel32, ULONG, RemoveVectoredExceptionHandler, (intptr_t handle)) {
  return vectored_handlers.remove(handle);
}
WIN32_EXPORT(kernel32, intptr_t, AddVectoredContinueHandler, (ULONG first, Filter handler)) {
  return continue_handlers.add(first != 0, handler);
}
WIN32_EXPORT(kernel32, ULONG, RemoveVectoredContinueHandler, (intptr_t handle)) {
  return continue_handlers.remove(handle);
}
WIN32_EXPORT_AS(kernel32, RtlAddVectoredExceptionHandler, api_AddVectoredExceptionHandler);
WIN32_EXPORT_AS(kernel32, RtlRemoveVectoredExceptionHandler, api_RemoveVectoredExceptionHandler);
WIN32_EXPORT_AS(kernel32, RtlAddVectoredContinueHandler, api_AddVectoredContinueHandler);
WIN32_EXPORT_AS(kernel32, RtlRemoveVectoredContinueHandler, api_RemoveVectoredContinueHandler);

WIN32_EXPORT(kernel32, Filter, SetUnhandledExceptionFilter, (Filter filter)) {
  const os::Locked locked(handlers_mutex);
  return std::exchange(top_level_filter, Handler(filter)).filter();
}

WIN32_EXPORT(kernel32, LONG, UnhandledExceptionFilter, (ExceptionPointers * pointers)) {
  return call_top_level_filter(*pointers) == continue_execution ? continue_execution : execute_handler;
}

}  // namespace dlgraft::win32::seh
