// os/process.h and the random bytes of os/system.h.
#include "os/process.h"

#include <set>

#include "loader/lock.h"
#include "os/system.h"
#include "os/thread.h"
#include "platform/windows/os/lasting_text.h"
#include "platform/windows/system.h"

// RtlGenRandom, by the name that it is exported under.
extern "C" BOOLEAN NTAPI SystemFunction036(void* buffer, ULONG size);

namespace dlgraft::os {

std::string_view lasting_text(std::string text) {
  static constinit Mutex mutex;
  static constinit std::set<std::string>* texts = nullptr;
  const Locked locked(mutex);
  if (texts == nullptr) texts = new std::set<std::string>;
  return *texts->insert(std::move(text)).first;
}

bool is_privileged() { return false; }

std::string_view environment_variable(const char* name) {
  const std::wstring wide = platform::widen(name);
  const auto read = [&](wchar_t* text, DWORD size) { return GetEnvironmentVariableW(wide.c_str(), text, size); };
  return lasting_text(platform::narrow(platform::text_from(read)));
}

uint32_t process_id() { return GetCurrentProcessId(); }

std::string_view platform_name() { return {}; }

uint64_t monotonic_ns() {
  LARGE_INTEGER count;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&frequency);
  const auto ticks = static_cast<uint64_t>(count.QuadPart);
  const auto each_second = static_cast<uint64_t>(frequency.QuadPart);
  return ticks / each_second * 1'000'000'000 + ticks % each_second * 1'000'000'000 / each_second;
}

// A program with windows may have no standard error, and then a debugger is the one to tell.
void write_to_stderr(std::string_view text) {
  DWORD written = 0;
  if (WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data(), static_cast<DWORD>(text.size()), &written, nullptr))
    return;
  OutputDebugStringW(platform::widen(text).c_str());
}

Result<void> random_bytes(std::span<std::byte> buffer) {
  const loader::LockLent lent;  // the first call may load a DLL
  if (SystemFunction036(buffer.data(), static_cast<ULONG>(buffer.size()))) return {};
  return fail(DLGRAFT_ERROR_SYSTEM, "Windows gives no random bytes");
}

}  // namespace dlgraft::os
