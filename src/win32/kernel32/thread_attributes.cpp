// Attribute lists, and starting a thread with one. Only this process can be given a thread.
#include <algorithm>

#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/kernel32/threads.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_OBJECT_NAME_EXISTS = 698;
constexpr ULONG_PTR group_affinity_attribute = 0x30003, ideal_processor_attribute = 0x30005;

struct ThreadAttribute {
  ULONG_PTR name;
  SIZE_T size;
  const void* value;
};

// PROC_THREAD_ATTRIBUTE_LIST, which its entries follow.
struct AttributeList {
  DWORD present;  // a bit for each attribute's number
  DWORD capacity;
  DWORD count;
  void* unused;

  ThreadAttribute* entries() { return reinterpret_cast<ThreadAttribute*>(this + 1); }
};

// A value has from `least` to `most` bytes, and a multiple of `least`. The rest are for starting a process.
constexpr struct {
  ULONG_PTR name;
  SIZE_T least, most;
} known_attributes[] = {{group_affinity_attribute, 16, 16},
                        {ideal_processor_attribute, 4, 4},
                        {0x20000, 8, 8},
                        {0x20002, 8, SIZE_MAX},
                        {0x20004, 2, 2},
                        {0x20007, 4, 24},
                        {0x20009, 24, 24},
                        {0x2000b, 4, 4},
                        {0x2000d, 8, SIZE_MAX},
                        {0x2000e, 4, 4},
                        {0x20012, 4, 4},
                        {0x20016, 8, 8}};

bool apply(const ThreadAttribute& attribute, HANDLE thread) {
  const auto* words = static_cast<const WORD*>(attribute.value);
  if (attribute.name == ideal_processor_attribute) return set_ideal_processor(thread, words, nullptr);
  if (attribute.name != group_affinity_attribute || words[4] != 0) return failure(ERROR_INVALID_PARAMETER);
  const uint64_t mask = *static_cast<const uint64_t*>(attribute.value);
  return mask == 0 || set_thread_affinity(object_of<ThreadObject>(thread)->id(), mask);
}

}  // namespace

WIN32_EXPORT(kernel32, BOOL, InitializeProcThreadAttributeList,
             (AttributeList * list, DWORD capacity, DWORD flags, SIZE_T* size)) {
  if (flags != 0) return failure(ERROR_INVALID_PARAMETER);
  const SIZE_T given = std::exchange(*size, sizeof(AttributeList) + capacity * sizeof(ThreadAttribute));
  if (list == nullptr || given < *size) return failure(ERROR_INSUFFICIENT_BUFFER);
  *list = {0, capacity, 0, nullptr};
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, UpdateProcThreadAttribute,
             (AttributeList * list, DWORD flags, ULONG_PTR name, const void* value, SIZE_T size)) {
  if (flags != 0) return failure(ERROR_INVALID_PARAMETER);
  if (list->count >= list->capacity) return failure(ERROR_GEN_FAILURE);
  const auto* known = std::ranges::find(known_attributes, name, [](const auto& attribute) { return attribute.name; });
  if (known == std::end(known_attributes)) return failure(ERROR_NOT_SUPPORTED);
  if (size == 0 || size % known->least != 0 || size > known->most) return failure(ERROR_BAD_LENGTH);
  const DWORD bit = 1U << (name & 0xffff);
  if (list->present & bit) return failure(ERROR_OBJECT_NAME_EXISTS);
  list->present |= bit;
  list->entries()[list->count++] = {name, size, value};
  return TRUE;
}

// The list owns nothing.
WIN32_EXPORT(kernel32, void, DeleteProcThreadAttributeList, ()) {}

WIN32_EXPORT(kernel32, HANDLE, CreateRemoteThreadEx,
             (HANDLE process, void* /*security*/, SIZE_T stack_size, void* routine, void* argument, DWORD flags,
              AttributeList* list, DWORD* id)) {
  if (!is_this_process(process)) return nullptr;
  HANDLE handle = create_thread({routine, argument, stack_size, true}, id);
  if (handle == nullptr) return nullptr;
  const auto thread = object_of<ThreadObject>(handle);
  for (DWORD index = 0; list != nullptr && index < list->count; ++index) {
    if (apply(list->entries()[index], handle)) continue;
    thread->terminate_if_idle(0);
    close_handle(handle);
    return nullptr;
  }
  if (!(flags & CREATE_SUSPENDED)) thread->resume();
  return handle;
}

WIN32_EXPORT(kernel32, HANDLE, CreateRemoteThread,
             (HANDLE process, void* security, SIZE_T stack_size, void* routine, void* argument, DWORD flags,
              DWORD* id)) {
  return api_CreateRemoteThreadEx(process, security, stack_size, routine, argument, flags, nullptr, id);
}

}  // namespace dlgraft::win32
