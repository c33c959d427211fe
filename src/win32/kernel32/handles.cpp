#include "win32/kernel32/handles.h"

#include <map>
#include <vector>

#include "os/thread.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/seh/faults.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD HANDLE_FLAG_INHERIT = 1, HANDLE_FLAG_PROTECT_FROM_CLOSE = 2;
constexpr DWORD DUPLICATE_CLOSE_SOURCE = 1;

struct Entry {
  std::shared_ptr<KernelObject> object;
  DWORD flags = 0;
};

// A handle is four times its entry's number, counted from one. Programs keep tags in the two low bits.
struct HandleTable {
  os::Mutex mutex;
  std::vector<Entry> entries;
  std::vector<size_t> unused;

  static size_t index_of(HANDLE handle) { return address_of(handle).value / 4 - 1; }

  Entry* find(HANDLE handle) {
    const size_t index = index_of(handle);
    if (index >= entries.size() || !entries[index].object) return failure(ERROR_INVALID_HANDLE);
    return &entries[index];
  }
};

HandleTable& table() {
  static Immortal<HandleTable> table;
  return *table;
}

struct Names {
  os::Mutex mutex;
  std::map<std::string, std::weak_ptr<KernelObject>, std::less<>> objects;
};

Names& names() {
  static Immortal<Names> names;
  return *names;
}

std::string_view without_session(std::string_view name) { return name.substr(name.starts_with("Local\\") ? 6 : 0); }

// Null, with the last error set, unless it exists and is of that kind.
std::shared_ptr<KernelObject> find_named(std::string_view name, ObjectKind kind) {
  const auto found = names().objects.find(without_session(name));
  auto object = found != names().objects.end() ? found->second.lock() : nullptr;
  if (object && object->kind() == kind) return object;
  return failure(object ? ERROR_INVALID_HANDLE : ERROR_FILE_NOT_FOUND);
}

}  // namespace

HANDLE open_handle(std::shared_ptr<KernelObject> object) {
  HandleTable& handles = table();
  const os::Locked locked(handles.mutex);
  size_t index = handles.entries.size();
  if (handles.unused.empty()) {
    handles.entries.emplace_back();
  } else {
    index = handles.unused.back();
    handles.unused.pop_back();
  }
  handles.entries[index] = {std::move(object)};
  return pointer_to(Address((index + 1) * 4));
}

bool close_handle(HANDLE handle) {
  if (handle == current_process_handle() || handle == current_thread_handle()) return true;
  std::shared_ptr<KernelObject> released_after_unlocking;
  const os::Locked locked(table().mutex);
  Entry* entry = table().find(handle);
  if (entry == nullptr || (entry->flags & HANDLE_FLAG_PROTECT_FROM_CLOSE)) return failure(ERROR_INVALID_HANDLE);
  table().unused.push_back(HandleTable::index_of(handle));
  released_after_unlocking = std::move(entry->object);
  return true;
}

std::shared_ptr<KernelObject> any_object_of(HANDLE handle) {
  if (handle == current_process_handle()) return process_object();
  if (handle == current_thread_handle()) return ThreadObject::current();
  const auto number = reinterpret_cast<LONG_PTR>(handle);
  if (number == current_folder_stand_in) return FileObject::open(".", {.rights = 0, .allow_folder = true});
  if (number > current_folder_stand_in && number <= standard_input_stand_in) {
    handle = standard_handle(static_cast<int>(standard_input_stand_in - number));
  }
  const os::Locked locked(table().mutex);
  const Entry* entry = table().find(handle);
  return entry != nullptr ? entry->object : nullptr;
}

std::shared_ptr<KernelObject> object_of(HANDLE handle, ObjectKind kind) {
  auto object = any_object_of(handle);
  if (!object || object->kind() != kind) return failure(ERROR_INVALID_HANDLE);
  return object;
}

HANDLE create_named(std::string_view name, ObjectKind kind, FunctionRef<std::shared_ptr<KernelObject>()> make) {
  const auto handle_to = [](std::shared_ptr<KernelObject> object, ErrorCode news) -> HANDLE {
    if (!object) return nullptr;
    set_last_error(news);
    return open_handle(std::move(object));
  };
  if (name.empty()) return handle_to(make(), ERROR_SUCCESS);
  const os::Locked locked(names().mutex);
  if (auto existing = find_named(name, kind)) return handle_to(std::move(existing), ERROR_ALREADY_EXISTS);
  if (last_error() != ERROR_FILE_NOT_FOUND) return nullptr;
  std::erase_if(names().objects, [](const auto& named) { return named.second.expired(); });
  auto made = make();
  names().objects[std::string(without_session(name))] = made;
  return handle_to(std::move(made), ERROR_SUCCESS);
}

HANDLE open_named(std::string_view name, ObjectKind kind) {
  if (name.empty()) return failure(ERROR_INVALID_PARAMETER);
  const os::Locked locked(names().mutex);
  auto object = find_named(name, kind);
  return object ? open_handle(std::move(object)) : nullptr;
}

WIN32_EXPORT(kernel32, BOOL, CloseHandle, (HANDLE handle)) { return close_handle(handle); }

WIN32_EXPORT(kernel32, BOOL, CompareObjectHandles, (HANDLE one, HANDLE other)) {
  constexpr DWORD ERROR_NOT_SAME_OBJECT = 1656;
  const auto first = any_object_of(one), second = any_object_of(other);
  return first && second && (first == second || failure(ERROR_NOT_SAME_OBJECT, false));
}

WIN32_EXPORT(kernel32, BOOL, GetHandleInformation, (HANDLE handle, DWORD* flags)) {
  const os::Locked locked(table().mutex);
  const Entry* entry = table().find(handle);
  if (entry != nullptr) store_if_wanted(flags, entry->flags);
  return entry != nullptr;
}

WIN32_EXPORT(kernel32, BOOL, SetHandleInformation, (HANDLE handle, DWORD mask, DWORD flags)) {
  mask &= HANDLE_FLAG_INHERIT | HANDLE_FLAG_PROTECT_FROM_CLOSE;
  const os::Locked locked(table().mutex);
  Entry* entry = table().find(handle);
  if (entry != nullptr) entry->flags = (entry->flags & ~mask) | (flags & mask);
  return entry != nullptr;
}

WIN32_EXPORT(kernel32, BOOL, DuplicateHandle,
             (HANDLE from_process, HANDLE handle, HANDLE to_process, HANDLE* copy, DWORD /*access*/, BOOL inherit,
              DWORD options)) {
  if (!is_this_process(from_process)) return FALSE;
  auto object = any_object_of(handle);
  if (!object) return FALSE;
  // Go does this on each thread that it meets, which may have been attached before Go was loaded.
  seh::prepare_thread_for_faults();
  const bool close_source = (options & DUPLICATE_CLOSE_SOURCE) != 0;
  if (close_source) close_handle(handle);
  if (close_source && to_process == nullptr) return TRUE;
  if (!is_this_process(to_process)) return FALSE;
  HANDLE opened = open_handle(std::move(object));
  store_if_wanted(copy, opened);
  return api_SetHandleInformation(opened, HANDLE_FLAG_INHERIT, inherit ? HANDLE_FLAG_INHERIT : 0);
}

}  // namespace dlgraft::win32
