#include "win32/kernel32/threads.h"

#include <memory>

#include "os/thread.h"
#include "win32/crt/errors.h"
#include "win32/crt/exports.h"
#include "win32/kernel32/handles.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {
namespace {

constexpr uint32_t create_suspended = 4;

struct SimpleStart {
  void(WINAPI* routine)(void*) = nullptr;
  void* argument = nullptr;
  HANDLE handle = nullptr;
  os::Mutex until_handle_is_known;
};

// A thread of _beginthread closes its own handle when it ends.
struct OwnHandle : ThreadState {
  HANDLE handle = nullptr;
  void thread_is_ending() override { close_handle(handle); }
};

DWORD run_simple_thread(std::shared_ptr<SimpleStart>* passed) {
  SimpleStart& start = **passed;
  const auto routine = start.routine;
  void* argument = start.argument;
  {
    const os::Locked locked(start.until_handle_is_known);
    per_thread<OwnHandle>().handle = start.handle;
  }
  delete passed;
  call_dll(routine, argument);
  return 0;
}

}  // namespace

WIN32_EXPORT(crt, HANDLE, _beginthreadex,
             (void* /*security*/, uint32_t stack_size, void* routine, void* argument, uint32_t flags, uint32_t* id)) {
  if (routine == nullptr) return rejected(nullptr);
  HANDLE handle = create_thread({routine, argument, stack_size, (flags & create_suspended) != 0}, id);
  return handle != nullptr ? handle : failed_in_system(nullptr);
}

WIN32_EXPORT(crt, HANDLE, _beginthread, (void(WINAPI * routine)(void*), uint32_t stack_size, void* argument)) {
  if (routine == nullptr) return rejected(invalid_handle());
  const auto start = std::make_shared<SimpleStart>();
  start->routine = routine;
  start->argument = argument;
  auto* passed = new std::shared_ptr(start);
  const os::Locked locked(start->until_handle_is_known);
  start->handle =
      create_thread({reinterpret_cast<void*>(callable_from_dll<run_simple_thread>()), passed, stack_size}, nullptr);
  if (start->handle != nullptr) return start->handle;
  delete passed;
  return failed_in_system(invalid_handle());
}

WIN32_EXPORT(crt, void, _endthreadex, (uint32_t exit_code)) { exit_thread(exit_code); }
WIN32_EXPORT(crt, void, _endthread, ()) { exit_thread(0); }
WIN32_EXPORT(crt, uint32_t, __threadid, ()) { return static_cast<uint32_t>(current_teb().thread_id); }
CRT_EXPORT(__threadhandle, current_thread_handle);
WIN32_EXPORT(crt, void, _sleep, (uint32_t milliseconds)) { os::sleep_ns(milliseconds * uint64_t{1'000'000}); }

}  // namespace dlgraft::win32::crt
