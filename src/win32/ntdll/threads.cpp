// Threads of this process.
#include "win32/kernel32/threads.h"

#include <algorithm>

#include "os/process.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/ntdll/names.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32 {
namespace {

constexpr ULONG basic_thread_class = 0, thread_name_class = 38;

struct ClientId {
  uint64_t process, thread;
};

// PS_ATTRIBUTE. A list of them starts with its size in bytes.
struct CreationAttribute {
  ULONG_PTR name;
  SIZE_T size;
  void* value;
  SIZE_T* used;
};

struct BasicThreadFacts {
  NTSTATUS exit_status;
  Teb* teb;
  ClientId id;
  uint64_t affinity;
  LONG priority, base_priority;
};

NTSTATUS with_thread(HANDLE handle, FunctionRef<bool(ThreadObject&)> use) {
  return nt::status_after([&] {
    const auto thread = object_of<ThreadObject>(handle);
    return thread && use(*thread);
  });
}

NTSTATUS change_suspension(HANDLE handle, ULONG* previous, DWORD (*change)(ThreadObject&)) {
  return with_thread(handle, [&](ThreadObject& thread) {
    const DWORD count = change(thread);
    if (count != ~0U) store_if_wanted(previous, count);
    return count != ~0U;
  });
}

}  // namespace

// Of the flags it takes only the one for a suspended start.
WIN32_EXPORT(kernel32, NTSTATUS, NtCreateThreadEx,
             (HANDLE * created, DWORD /*access*/, void* /*object*/, HANDLE process, void* routine, void* argument,
              ULONG flags, SIZE_T /*zero_bits*/, SIZE_T commit, SIZE_T reserve, const SIZE_T* list)) {
  constexpr ULONG_PTR client_id = 0x10003, teb_address = 0x10004;
  std::span<const CreationAttribute> wanted;
  if (list != nullptr) wanted = {reinterpret_cast<const CreationAttribute*>(list + 1), *list / sizeof wanted[0]};
  return nt::status_after([&]() -> bool {
    if (!is_this_process(process)) return false;
    if (flags > 1) return failure(ERROR_NOT_SUPPORTED);
    for (const CreationAttribute& attribute : wanted) {
      if (attribute.name != client_id && attribute.name != teb_address) return failure(ERROR_NOT_SUPPORTED);
      if (attribute.size != (attribute.name == client_id ? 16 : 8)) return failure(ERROR_INVALID_PARAMETER);
    }
    *created = create_thread({routine, argument, std::max(commit, reserve), true}, nullptr);
    if (*created == nullptr) return false;
    const auto thread = object_of<ThreadObject>(*created);
    const ClientId id{os::process_id(), thread->id()};
    for (const CreationAttribute& attribute : wanted) {
      std::memcpy(attribute.value, attribute.name == client_id ? &id : static_cast<void*>(&thread->teb),
                  attribute.size);
      store_if_wanted(attribute.used, attribute.size);
    }
    if (flags == 0) thread->resume();
    return true;
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtOpenThread, (HANDLE * opened, DWORD /*access*/, void* /*object*/, ClientId* id)) {
  ThreadObject::current();  // so that the caller can be found
  auto thread = ThreadObject::with_id(static_cast<DWORD>(id->thread));
  if (!thread || (id->process != 0 && id->process != os::process_id())) return nt::STATUS_INVALID_CID;
  *opened = open_handle(std::move(thread));
  return 0;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtSuspendThread, (HANDLE handle, ULONG* previous)) {
  return change_suspension(handle, previous, [](ThreadObject& thread) { return thread.suspend(); });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtResumeThread, (HANDLE handle, ULONG* previous)) {
  return change_suspension(handle, previous, [](ThreadObject& thread) { return thread.resume(); });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtAlertThread, (HANDLE handle)) {
  return with_thread(handle, [](ThreadObject& thread) { return thread.alert(), true; });
}

// No call can be cut short, and only the caller is known to be in none.
WIN32_EXPORT(kernel32, NTSTATUS, NtCancelSynchronousIoFile, (HANDLE handle, void* /*request*/, nt::Outcome* outcome)) {
  const NTSTATUS status = with_thread(handle, [](ThreadObject& thread) {
    return failure(thread.is_current() ? ERROR_NOT_FOUND : ERROR_NOT_SUPPORTED, false);
  });
  store_if_wanted(outcome, {status, 0});
  return status;
}

WIN32_EXPORT(kernel32, BOOL, CancelSynchronousIo, (HANDLE thread)) {
  return nt::succeeded_with(api_NtCancelSynchronousIoFile(thread, nullptr, nullptr));
}

WIN32_EXPORT(kernel32, NTSTATUS, NtQueryInformationThread,
             (HANDLE handle, ULONG kind, void* buffer, ULONG size, ULONG* needed)) {
  if (kind != basic_thread_class && kind != thread_name_class) return nt::STATUS_INVALID_INFO_CLASS;
  return with_thread(handle, [&](ThreadObject& thread) -> bool {
    const auto ending = thread.ending();
    const ClientId id{os::process_id(), thread.id()};
    const os::Locked locked(wait_mutex);
    if (kind == basic_thread_class) {
      constexpr LONG normal_priority = 8;
      if (size != sizeof(BasicThreadFacts)) return failure(ERROR_BAD_LENGTH);
      const int priority = thread.settings.priority;
      const BasicThreadFacts facts{ending ? ending->exit_code : STILL_ACTIVE,
                                   ending ? nullptr : thread.teb,
                                   id,
                                   thread_affinity(static_cast<DWORD>(id.thread)),
                                   std::clamp(normal_priority + priority, 1, 15),
                                   priority};
      std::memcpy(buffer, &facts, size);
      store_if_wanted(needed, size);
      return true;
    }
    const std::u16string& name = thread.settings.description;
    const auto name_size = static_cast<WORD>(name.size() * sizeof(WCHAR));
    store_if_wanted(needed, ULONG{sizeof(nt::UnicodeString)} + name_size);
    if (size < sizeof(nt::UnicodeString) + name_size) return failure(ERROR_INSUFFICIENT_BUFFER);
    auto* header = static_cast<nt::UnicodeString*>(buffer);
    *header = {name_size, name_size, static_cast<WCHAR*>(std::memcpy(header + 1, name.data(), name_size))};
    return true;
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtSetInformationThread,
             (HANDLE handle, ULONG kind, const nt::UnicodeString* name, ULONG size)) {
  if (kind != thread_name_class) return nt::STATUS_INVALID_INFO_CLASS;
  return with_thread(handle, [&](ThreadObject& thread) -> bool {
    if (size != sizeof *name) return failure(ERROR_BAD_LENGTH);
    thread.describe(std::u16string(name->view()));
    return true;
  });
}

// Whoever starts a thread asks, so as to pass it on. None can be activated.
WIN32_EXPORT(kernel32, NTSTATUS, RtlGetActiveActivationContext, (HANDLE * context)) {
  *context = nullptr;
  return 0;
}

WIN32_EXPORT_AS(kernel32, RtlExitUserThread, exit_thread);

}  // namespace dlgraft::win32
