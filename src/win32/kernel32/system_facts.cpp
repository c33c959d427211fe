// The machine's memory and names, and Windows' own folders.
#include <algorithm>

#include "os/system.h"
#include "win32/arch/windows_processor.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/waitable.h"
#include "win32/os/statistics.h"

namespace dlgraft::win32 {
namespace {

struct MemoryStatus {
  DWORD size, percent_used;
  uint64_t total, available, total_with_swap, available_with_swap, total_virtual, available_virtual;
};

MemoryStatus memory_status(DWORD size) {
  const os::MachineMemory memory = os::machine_memory();
  const uint64_t addresses = arch::windows_processor().highest_address;
  return {size,
          static_cast<DWORD>(100 - memory.available * 100 / std::max<uint64_t>(memory.total, 1)),
          memory.total,
          memory.available,
          memory.total + memory.total_swap,
          memory.available + memory.free_swap,
          addresses,
          addresses - os::process_memory().mapped};
}

template <typename Char>
BOOL get_computer_name_ex(DWORD format, Char* buffer, DWORD* size) {
  // The second four repeat the first, for machines of a cluster.
  enum Format { netbios, dns_host, dns_domain, dns_full, count };
  if (format >= 2 * count) return failure(ERROR_INVALID_PARAMETER);
  const std::string full = os::machine_name();
  std::string_view domain = full;
  const std::string_view host = take_field(domain, ".");
  std::u16string short_name = to_utf16(host).substr(0, 15);
  std::transform(short_name.begin(), short_name.end(), short_name.begin(), to_upper);
  const std::string names[count] = {to_utf8(short_name), std::string(host), std::string(domain), full};
  return copy_and_update_size(names[format % count], buffer, size, ERROR_MORE_DATA);
}

template <typename Char>
BOOL get_computer_name(Char* buffer, DWORD* size) {
  return get_computer_name_ex(0, buffer, size) ? TRUE : failure(ERROR_BUFFER_OVERFLOW, FALSE);
}

// Neither exists. LoadLibrary knows a system DLL by its name alone, so the paths that programs build from them work.
template <typename Char>
UINT get_system_folder(Char* buffer, UINT capacity) {
  return copy_or_measure(R"(C:\Windows\system32)", buffer, capacity);
}

template <typename Char>
UINT get_windows_folder(Char* buffer, UINT capacity) {
  return copy_or_measure(R"(C:\Windows)", buffer, capacity);
}

// What is not known has all its bits set.
struct PowerStatus {
  BYTE on_mains, battery, percent_left, saves_battery;
  DWORD seconds_left, seconds_when_full;
};

// Nothing tells of a change, so a wait looks again each second.
class MemoryNotice final : public WaitableOfKind<ObjectKind::memory_notice> {
 public:
  explicit MemoryNotice(bool of_plenty) : of_plenty_(of_plenty) {}

  // As on Windows, memory is scarce below a 128th of the total, and plentiful from three times that.
  bool holds() const {
    const os::MachineMemory memory = os::machine_memory();
    return of_plenty_ ? memory.available >= memory.total / 128 * 3 : memory.available < memory.total / 128;
  }
  bool is_ready_for(const ThreadObject&) const override { return holds(); }
  os::Deadline due() const override { return deadline_after(1000); }

 private:
  bool of_plenty_;
};

}  // namespace

WIN32_EXPORT(kernel32, void, GlobalMemoryStatus, (MemoryStatus * status)) { *status = memory_status(sizeof *status); }

WIN32_EXPORT(kernel32, BOOL, GlobalMemoryStatusEx, (MemoryStatus * status)) {
  // It ends with one more field, which is always zero.
  if (status->size != sizeof *status + sizeof(uint64_t)) return failure(ERROR_INVALID_PARAMETER);
  *status = memory_status(status->size);
  std::memset(status + 1, 0, sizeof(uint64_t));
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, GetPhysicallyInstalledSystemMemory, (uint64_t * kibibytes)) {
  if (kibibytes == nullptr) return failure(ERROR_INVALID_PARAMETER);
  *kibibytes = os::machine_memory().total / 1024;
  return TRUE;
}

WIN32_EXPORT(kernel32, HANDLE, CreateMemoryResourceNotification, (DWORD kind)) {
  if (kind > 1) return failure(ERROR_INVALID_PARAMETER);
  return open_handle(std::make_shared<MemoryNotice>(kind == 1));
}

WIN32_EXPORT(kernel32, BOOL, QueryMemoryResourceNotification, (HANDLE handle, BOOL* holds)) {
  const auto notice = object_of<MemoryNotice>(handle);
  if (!notice || holds == nullptr) return failure(ERROR_INVALID_PARAMETER);
  *holds = notice->holds();
  return TRUE;
}

// The kernel's time includes the idle time.
WIN32_EXPORT(kernel32, BOOL, GetSystemTimes, (FILETIME * idle, FILETIME* kernel, FILETIME* user)) {
  const auto times = os::machine_times();
  if (!times) return failure(ERROR_NOT_SUPPORTED);
  const auto in_ticks = [](uint64_t nanoseconds) { return FILETIME::of(static_cast<int64_t>(nanoseconds / 100)); };
  store_if_wanted(idle, in_ticks(times->idle));
  store_if_wanted(kernel, in_ticks(times->kernel + times->idle));
  store_if_wanted(user, in_ticks(times->user));
  return TRUE;
}

WIN32_EXPORT_A_AND_W(kernel32, GetComputerName, get_computer_name);
WIN32_EXPORT_A_AND_W(kernel32, GetComputerNameEx, get_computer_name_ex);
WIN32_EXPORT_A_AND_W(kernel32, GetSystemDirectory, get_system_folder);
WIN32_EXPORT_A_AND_W(kernel32, GetWindowsDirectory, get_windows_folder);
WIN32_EXPORT_A_AND_W(kernel32, GetSystemWindowsDirectory, get_windows_folder);

// A machine without devices has no battery.
WIN32_EXPORT(kernel32, BOOL, GetSystemPowerStatus, (PowerStatus * status)) {
  constexpr BYTE no_battery = 128;
  if (status == nullptr) return failure(ERROR_INVALID_PARAMETER);
  *status = {TRUE, no_battery, UINT8_MAX, FALSE, UINT32_MAX, UINT32_MAX};
  return TRUE;
}

}  // namespace dlgraft::win32
