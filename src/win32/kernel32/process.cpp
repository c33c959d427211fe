#include "win32/kernel32/process.h"

#include <bit>
#include <cstdlib>

#include "os/address_space.h"
#include "os/process.h"
#include "os/system.h"
#include "win32/arch/windows_processor.h"
#include "win32/arch/windows_status.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/threads.h"
#include "win32/kernel32/waitable.h"
#include "win32/os/statistics.h"
#include "win32/seh/dispatch.h"

namespace dlgraft::win32 {
namespace {

class ThisProcess final : public WaitableOfKind<ObjectKind::process> {
 public:
  bool is_ready_for(const ThreadObject&) const override { return false; }
};

// The host keeps eight bits, and a failure must not turn into success.
int host_status(uint32_t exit_code) {
  return exit_code != 0 && exit_code % 256 == 0 ? 255 : static_cast<int>(exit_code % 256);
}

uintptr_t pointer_secret() {
  static const uintptr_t secret = [] {
    uintptr_t value = os::monotonic_ns();
    (void)os::random_bytes(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }();
  return secret;
}

uintptr_t encode_pointer(uintptr_t pointer) {
  return std::rotr(pointer ^ pointer_secret(), static_cast<int>(pointer_secret() % 64));
}

uintptr_t decode_pointer(uintptr_t encoded) {
  return std::rotl(encoded, static_cast<int>(pointer_secret() % 64)) ^ pointer_secret();
}

// Without a debugger, Windows shows it to nobody either.
template <typename Char>
void output_debug_string(const Char* text) {
  if (!os::is_being_traced()) return;
  const std::string message = narrow(text);
  for (std::string_view lines = message; !lines.empty();) {
    if (const std::string_view line = take_field(lines, "\r\n"); !line.empty())
      os::write_to_stderr(printable(line) + "\n");
  }
}

template <typename Char>
BOOL query_image_name(HANDLE process, DWORD /*flags*/, Char* buffer, DWORD* size) {
  if (!is_this_process(process)) return FALSE;
  const auto path = os::executable_path();
  if (!path) return failure(ERROR_GEN_FAILURE);
  return copy_and_update_size(windows_path(*path), buffer, size, ERROR_INSUFFICIENT_BUFFER);
}

constinit std::atomic<UINT> process_error_mode{0};
constinit std::atomic<DWORD> error_report_flags{0};

struct ThreadErrorMode : ThreadState {
  DWORD mode = 0;
};

}  // namespace

std::shared_ptr<KernelObject> process_object() {
  static Immortal<std::shared_ptr<KernelObject>> process(std::make_shared<ThisProcess>());
  return *process;
}

void exit_process(uint32_t exit_code) { std::exit(host_status(exit_code)); }

BOOL terminate_process(HANDLE process, UINT exit_code) {
  if (!is_this_process(process)) return FALSE;
  os::end_process_at_once(host_status(exit_code));
}

WIN32_EXPORT(kernel32, void, ExitProcess, (UINT exit_code)) { exit_process(exit_code); }

WIN32_EXPORT_AS(kernel32, TerminateProcess, terminate_process);

WIN32_EXPORT(kernel32, HANDLE, GetCurrentProcess, ()) { return current_process_handle(); }
WIN32_EXPORT(kernel32, DWORD, GetCurrentProcessId, ()) { return os::process_id(); }
WIN32_EXPORT(kernel32, DWORD, GetProcessId, (HANDLE process)) {
  return is_this_process(process) ? os::process_id() : 0;
}

WIN32_EXPORT(kernel32, HANDLE, OpenProcess, (DWORD /*access*/, BOOL /*inherit*/, DWORD id)) {
  if (id == os::process_id()) return open_handle(process_object());
  return failure(id != 0 && os::file_info(concat("/proc/", id).c_str()) ? ERROR_ACCESS_DENIED
                                                                        : ERROR_INVALID_PARAMETER);
}

WIN32_EXPORT(kernel32, BOOL, GetExitCodeProcess, (HANDLE process, DWORD* exit_code)) {
  if (!is_this_process(process)) return FALSE;
  *exit_code = STILL_ACTIVE;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, IsWow64Process, (HANDLE process, BOOL* is_32_bit)) {
  if (!is_this_process(process)) return FALSE;
  *is_32_bit = FALSE;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, IsWow64Process2, (HANDLE process, WORD* emulated, WORD* native)) {
  constexpr WORD arm64_architecture = 12, arm64_machine = 0xaa64, x64_machine = 0x8664;
  if (!is_this_process(process)) return FALSE;
  *emulated = 0;
  store_if_wanted(native, arch::windows_processor().architecture == arm64_architecture ? arm64_machine : x64_machine);
  return TRUE;
}

WIN32_EXPORT_A_AND_W(kernel32, QueryFullProcessImageName, query_image_name);

WIN32_EXPORT(kernel32, BOOL, GetProcessIoCounters, (HANDLE process, std::array<uint64_t, 6>* counters)) {
  if (!is_this_process(process)) return FALSE;
  const auto done = os::transfers_of_process();
  if (!done) return failure(ERROR_NOT_SUPPORTED);
  *counters = {done->reads, done->writes, 0, done->bytes_read, done->bytes_written, 0};
  return TRUE;
}

// The minimum is, as on Windows, what the process may lock.
WIN32_EXPORT(kernel32, BOOL, GetProcessWorkingSetSize, (HANDLE process, SIZE_T* minimum, SIZE_T* maximum)) {
  if (!is_this_process(process)) return FALSE;
  *maximum = os::machine_memory().total;
  *minimum = std::min(os::process_memory().lock_limit, *maximum);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetProcessWorkingSetSize, (HANDLE process, SIZE_T minimum)) {
  if (!is_this_process(process)) return FALSE;
  return minimum <= os::process_memory().lock_limit ? TRUE : failure(ERROR_PRIVILEGE_NOT_HELD, FALSE);
}

WIN32_EXPORT(kernel32, void, FlushProcessWriteBuffers, ()) { os::barrier_in_all_threads(); }

WIN32_EXPORT_AS(kernel32, EncodePointer, encode_pointer);
WIN32_EXPORT_AS(kernel32, DecodePointer, decode_pointer);
WIN32_EXPORT_AS(kernel32, EncodeSystemPointer, encode_pointer);
WIN32_EXPORT_AS(kernel32, DecodeSystemPointer, decode_pointer);

// A DLL that hears of a debugger raises exceptions that only one of Windows' would catch.
WIN32_EXPORT(kernel32, BOOL, IsDebuggerPresent, ()) { return FALSE; }
WIN32_EXPORT_A_AND_W(kernel32, OutputDebugString, output_debug_string);

WIN32_EXPORT(kernel32, void, DebugBreak, ()) { seh::raise_exception(arch::status::BREAKPOINT, 0); }

// The modes turn off dialogs, and none is ever shown.
WIN32_EXPORT(kernel32, UINT, GetErrorMode, ()) { return process_error_mode; }
WIN32_EXPORT(kernel32, UINT, SetErrorMode, (UINT mode)) { return process_error_mode.exchange(mode); }
WIN32_EXPORT(kernel32, DWORD, GetThreadErrorMode, ()) { return per_thread<ThreadErrorMode>().mode; }
WIN32_EXPORT(kernel32, BOOL, SetThreadErrorMode, (DWORD mode, DWORD* previous)) {
  store_if_wanted(previous, std::exchange(per_thread<ThreadErrorMode>().mode, mode));
  return TRUE;
}

// Nor is a report of a fault ever sent.
WIN32_EXPORT(kernel32, HRESULT, WerSetFlags, (DWORD flags)) {
  error_report_flags = flags;
  return 0;
}

WIN32_EXPORT(kernel32, HRESULT, WerGetFlags, (HANDLE process, DWORD* flags)) {
  constexpr auto bad_argument = static_cast<HRESULT>(0x80070057);
  if (flags == nullptr || !is_this_process(process)) return bad_argument;
  *flags = error_report_flags;
  return 0;
}

// Data cannot run, child processes cannot start, and a hardened process cannot generate code. No other policy holds.
WIN32_EXPORT(kernel32, BOOL, GetProcessMitigationPolicy, (HANDLE process, DWORD policy, DWORD* flags, SIZE_T size)) {
  constexpr DWORD data_execution = 0, dynamic_code = 2, options_mask = 5, child_processes = 13, policy_count = 16;
  if (!is_this_process(process)) return FALSE;
  const bool fits = policy == options_mask ? size == 8 || size == 16 : size == (policy == data_execution ? 8 : 4);
  if (policy >= policy_count || flags == nullptr || !fits) return failure(ERROR_INVALID_PARAMETER);
  std::memset(flags, 0, size);
  if (policy == data_execution) flags[0] = flags[1] = TRUE;  // on, and for good
  if (policy == child_processes) *flags = TRUE;
  if (policy == dynamic_code) {
    const auto page = os::Mapping::anonymous(os::page_size(), os::read_write);
    *flags = page && !os::protect(page->range(), os::read_execute);
  }
  return TRUE;
}

}  // namespace dlgraft::win32
