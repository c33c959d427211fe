// What the loader leaves to the link of a Windows host: which parts it has, and when the process ends. It is compiled
// once for each archive.

#include <cstdlib>

#include "loader/own_code.h"
#include "loader/pe/backend.h"
#include "loader/state.h"
#include "loader/zlib.h"
#include "platform/windows/loader/elf_backend.h"
#include "platform/windows/system.h"

// The build gives them these names, so that a host can have a zlib of its own.
extern "C" void dlgraft_z_inflateInit2_(), dlgraft_z_inflate(), dlgraft_z_inflateEnd();

namespace dlgraft::loader {
namespace {

// Windows has ended the other threads, and one may have died with the lock.
void finalize_at_process_end() {
  const platform::InsideSystemLoader inside;
  if (state.mutex.if_free([] {})) state.init_fini.finalize_at_exit();
  // A C runtime that has been told of the end already would lose what the finalisers wrote.
  for (const wchar_t* name : {L"msvcrt.dll", L"ucrtbase.dll"}) {
    const HMODULE runtime = state.has_tables() ? GetModuleHandleW(name) : nullptr;
    if (const FARPROC flush = runtime != nullptr ? GetProcAddress(runtime, "_flushall") : nullptr) flush();
  }
}

void NTAPI on_process_event(void* module, DWORD reason, void* /*reserved*/) {
  if (reason == DLL_PROCESS_DETACH) finalize_at_process_end();
  if (reason != DLL_PROCESS_ATTACH) return;
  // Loaded code keeps pointers into this module, so it stays until the process ends.
  HMODULE same = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     static_cast<const wchar_t*>(module), &same);
}
DLGRAFT_TLS_CALLBACK(on_process_event);

// A program's own TLS callback comes after every DLL has ended, or under Wine not at all. The fiber storage of the
// thread that calls exit goes sooner: once the other threads have, and before any DLL.
[[gnu::constructor]] void watch_for_exit() {
  std::atexit([] {
    const DWORD index = FlsAlloc([](void*) { finalize_at_process_end(); });
    FlsSetValue(index, &state);
  });
}

constexpr BackendEntry backend_entries[] = {
    {link::Format::elf, make_bare_elf_backend},
#ifndef DLGRAFT_WITHOUT_PE
    {link::Format::pe, []() -> Backend* { return new PeBackend; }},
#endif
};

}  // namespace

std::span<const BackendEntry> linked_backends() { return backend_entries; }

zip::Zlib linked_zlib() {
#ifdef DLGRAFT_WITHOUT_ZLIB
  return {};
#else
  return {reinterpret_cast<void*>(dlgraft_z_inflateInit2_), reinterpret_cast<void*>(dlgraft_z_inflate),
          reinterpret_cast<void*>(dlgraft_z_inflateEnd)};
#endif
}

// Only an ELF link gathers that code, and nothing here forks.
void prefetch_code_of_a_load() {}
void ForkGuard::add_handlers() {}
RunningImageCode::RunningImageCode() = default;
RunningImageCode::~RunningImageCode() = default;

}  // namespace dlgraft::loader
