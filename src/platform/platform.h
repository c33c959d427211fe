// All that dlgraft needs from the host's C library and system loader, beyond what POSIX and Linux promise. Each folder
// beside this header is one form of it, and the build picks one with PLATFORM. No other code asks which.
#pragma once

#include <span>

#include "arch/load_address.h"
#include "base/function_ref.h"
#include "base/result.h"
#include "elf/dl_abi.h"
#include "platform/spare_tls.h"
#include "platform/system_profile.h"
#include "traits.h"  // of the chosen platform

struct statx;

namespace dlgraft::platform {

const SystemProfile& native_profile();

// ---- The process ----

// What the system loader passes to initialisers.
struct ProgramArguments {
  int count = 0;
  char** values = nullptr;
  char** environment = nullptr;
};
ProgramArguments program_arguments();
// The folders that the system loader was given at the start, by LD_LIBRARY_PATH or on its own command line.
std::string_view starting_library_path();
// Whether the system loader may have yet to run the initialisers of some library that the program is linked to. Where
// that cannot be told, it is true.
bool is_starting();

// The English text for an errno, or null if it is unknown. Unlike strerror it opens no message catalogue, which a
// sandbox could kill for.
const char* describe_errno(int error_number);
// Makes a malloc that has replaced the C library's set itself up, with its fork handlers.
void start_allocator();
// Gives the heap's free pages back to the system, if this C library can.
void trim_heap();
// Linux's calls of these names, which not every C library has.
int statx(int folder, const char* path, int flags, unsigned mask, struct ::statx* result);
int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags);

// x86-64 only: whether the CPU has a feature, and the kernel supports it. The C library may have asked already, and
// CPUID traps in a virtual machine, where it costs as much as a small load.
enum class X86Feature : uint8_t {
  // clang-format off
  avx, avx2, avx512bw, avx512cd, avx512dq, avx512f, avx512vl, bmi1, bmi2, cmpxchg16b, erms, f16c, fma, lahf64_sahf64,
  lzcnt, movbe, osxsave, popcnt, rdrand, rdtscp, sse3, sse4_1, sse4_2, ssse3,
  // clang-format on
};
bool has_feature(X86Feature feature);

// ---- The system loader's modules ----

struct HostModule {
  const char* path;  // empty for the program
  arch::Bias bias;
  std::span<const elf::ProgramHeader> headers;
  uint64_t tls_id = 0;
  const void* tls_block = nullptr;  // the calling thread's, if it has one yet
  std::string_view soname = {};     // if it is to be known by another than its own
};

// How many modules the system loader has ever added and removed.
struct ModuleCounts {
  uint64_t additions;
  uint64_t removals;
  friend bool operator==(const ModuleCounts&, const ModuleCounts&) = default;
};

// Runs `body`, during which the system loader unmaps nothing. This and the next take its list lock;
// docs/architecture.md has the lock order.
Result<void> with_modules_held(FunctionRef<Result<void>(ModuleCounts)> body);
// The same for reading one module, by a caller that may hold what a walk's callback is waiting for. After a moment,
// `body` runs without the lock, unless the system loader is closing something.
void with_modules_held_if_possible(FunctionRef<void()> body);
// The counts as they are now, read without the lock. They are of use only if they equal earlier ones.
std::optional<ModuleCounts> peek_module_counts();
// Until `visit` returns true or fails: the program, the rest of its global scope, then what it has opened. The vDSO and
// what holds spare TLS are left out. A static program's export table appears as the libraries that it stands for. It
// calls no malloc.
Result<void> for_each_module(FunctionRef<Result<bool>(const HostModule&)> visit);
// Zero if libc has none, and in a static program. It is found without the system loader's list, which a preloaded
// library reaches only through libc's own functions, and so takes a moment. Only `dlgraft run` needs it.
Address libc_function(std::string_view name);
// The module at an address, without its TLS. It takes no lock, so the caller sees to it that the module stays.
std::optional<HostModule> module_at(Address address);
// For an address in a listed module. The system loader lists a module before it relocates it.
bool is_relocated(Address address);
// The system loader's own record of the module at an address, or null.
elf::LinkMap* link_map_at(Address address);

// Whether the program is static, and was linked with dlgraft-static.
bool has_export_table();

// A symbol of the C library or the system loader themselves, whatever interposes it. Its address is zero if they have
// none. The finder may be called from any thread, and without a lock.
struct SystemSymbol {
  Address address;
  uint64_t size = 0;
};
using SystemSymbolFinder = SystemSymbol(std::string_view name);
// Call this before the functions from here to the end of the header.
void use_system_symbols(SystemSymbolFinder* finder);

// The system's own, which know nothing of dlgraft's images. The first two work before use_system_symbols() too.
int iterate_phdr(elf::PhdrVisitor* visit, void* context);
int find_object(void* address, elf::FoundObject* result);
void* tls_get_addr(const elf::TlsIndex* index);

// The folder that $ORIGIN stands for in the module at an address, whatever has become of the current folder. Empty if
// that is not known. The caller sees to it that the module stays.
arena::String origin_of_module(Address address, std::string_view path);
// The system loader's dlinfo, for a handle or a link_map of its own. Nothing in a static program, which has none.
std::optional<int> describe_handle(void* handle, int request, void* result);
// The folder below which the system loader has its own etc/. Empty for the root.
std::string_view system_prefix();
// What $LIB stands for. Empty where that is as native_profile() says.
arena::String lib_folder();

// These three take the system loader's load lock, under which it runs initialisers that may call dlgraft. So the caller
// must hold none of dlgraft's.
// A handle that keeps a module which is loaded already, and whose initialisers have then run. Null if it is not loaded.
void* pin_module(const char* path);
// For any handle of the system loader's. False if it refuses.
bool close_handle(void* handle);
// Has the C library load the unwinder that it uses itself, as thread cancellation works only through that copy.
void load_unwinder();
// Whether a call of this function makes the C library do so.
bool loads_unwinder(std::string_view function);

// Whether the caller is in an initialiser or a finaliser that the system loader runs, and another thread is waiting for
// the load lock meanwhile.
bool is_blocking_other_loads();
// For such a caller: lets the others have the lock while `body` runs. To the system loader, that is as if the
// initialiser made their calls itself.
void with_load_lock_lent(FunctionRef<void()> body);
// Where has_system_dlls: whether the caller holds the load lock, as it does in a DllMain that Windows runs. Finding out
// may take a moment and a thread, so it is for a caller that has waited long, and holds none of dlgraft's locks.
bool holds_load_lock();
// For a caller that holds none of dlgraft's locks. Where the load lock is not to be found, `body` runs without it.
void with_load_lock_held(FunctionRef<void()> body);

// In the child of a fork: frees the system loader's list lock, which its holder will never give back.
void recover_from_fork();

// ---- Threads ----

// Once the process has had a second thread, this may stay false for good.
bool is_single_threaded();
// Where the first thread's stack started.
Address first_stack_end();
// Joins the list of the host's own thread_local destructors, so that all run in one order.
int add_thread_destructor(void (*destructor)(void*), void* object);

// As pthread_atfork, but they outlast the finalisers at exit, during which other threads may still fork. False if there
// was no memory for them.
bool add_fork_handlers(void (*before)(), void (*in_parent)(), void (*in_child)());

// False if there are other threads, and the C library keeps them in a way that is not known here.
bool can_reach_threads();
// Waits until for_each_thread() finds every thread that has been given its TLS so far. False if the C library has no
// way to wait for that.
bool await_threads_in_creation();
// Gives each thread's pointer, if they can be reached. No thread's memory goes away meanwhile. `visit` must not start
// or join a thread.
void for_each_thread(FunctionRef<void(Address)> visit);

// ---- Handlers of loaded code, where keeps_handlers_for_good ----

// dlgraft's form of a function such as atexit or pthread_atfork. Zero on any other platform.
Address handler_function(std::string_view name);
// Before the image in this range is unmapped: runs its remaining exit handlers, and forgets its other handlers.
void retire_handlers(Address start, Address end);

// ---- Debuggers ----

// Shows a debugger dlgraft's list of images, which starts at `first`. Each change comes between one of the first two
// states and `consistent`. `program` is the host's dynamic section. Calls must not overlap in time.
enum class ListState : uint8_t { adding, removing, consistent };
void tell_debugger(ListState state, elf::LinkMap* first, std::span<const elf::DynamicEntry> program);
// Whether a debugger has missed such a change, because it watches probes in the system loader and not the breakpoint.
bool has_debugger_missed_a_change();
// Makes it read the lists again. This takes the system loader's load lock.
void wake_debugger() noexcept;

}  // namespace dlgraft::platform
