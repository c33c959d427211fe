// What the loader leaves to the link of a Windows host: which parts it has, and when the process ends. It is compiled
// once for each archive.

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
  if (state.mutex.if_free([] { state.init_fini.abandon_other_threads_loads(); })) state.init_fini.finalize_at_exit();
  // A C runtime that has been told of the end already would lose what the finalisers wrote.
  for (const wchar_t* name : {L"msvcrt.dll", L"ucrtbase.dll"}) {
    const HMODULE runtime = state.has_tables() ? GetModuleHandleW(name) : nullptr;
    if (const FARPROC flush = runtime != nullptr ? GetProcAddress(runtime, "_flushall") : nullptr) flush();
  }
}

// DLL_PROCESS_DETACH comes too late: the DLLs that were loaded for a plugin have had theirs. The fiber storage of the
// last thread goes before any DLL does. A thread that is older than this module has none, and leaves it to the former.
constinit DWORD exit_slot = FLS_OUT_OF_INDEXES;
constinit FARPROC is_process_ending = nullptr;

void NTAPI on_fiber_end(void* /*value*/) {
  if (static_cast<BOOLEAN>(is_process_ending())) finalize_at_process_end();
}

void NTAPI on_process_event(void* module, DWORD reason, void* /*reserved*/) {
  if (reason == DLL_PROCESS_ATTACH) {
    // Loaded code keeps pointers into this module, so it stays until the process ends.
    HMODULE same = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       static_cast<const wchar_t*>(module), &same);
    is_process_ending = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
    if (is_process_ending != nullptr) exit_slot = FlsAlloc(on_fiber_end);
  }
  if (reason == DLL_PROCESS_ATTACH || reason == DLL_THREAD_ATTACH) FlsSetValue(exit_slot, &state);
  if (reason == DLL_PROCESS_DETACH) finalize_at_process_end();
}
DLGRAFT_TLS_CALLBACK(on_process_event);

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
