// For the forms of dlgraft that have an unwinder of their own: under `dlgraft run`, where starting libgcc_s would cost
// every program as much as all the rest, and on systems that may have none. An exception that starts elsewhere is in
// the hands of another unwinder. So the link sends the C++ runtime's calls here, and they go on to the one that is at
// work.
#include <unwind.h>

#include "api/own_unwinder/unwinder.h"
#include "loader/dl/dl.h"
#include "runtime/readers.h"

using namespace dlgraft;

namespace {

// libgcc and LLVM's unwinder cannot read each other's contexts.
enum class Make : uint8_t { libgcc, llvm };
#ifdef DLGRAFT_LLVM_UNWINDER
constexpr Make own_make = Make::llvm;
#else
constexpr Make own_make = Make::libgcc;
#endif

// libgcc learns the sizes of the registers when it starts to unwind, and another copy may have begun this exception.
void start_own_unwinder() {
  static constinit std::atomic<bool> has_started{own_make != Make::libgcc};
  if (has_started) return;
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  has_started = true;
}

// Zero unless the module exports it.
Address function_of(const link::Object* module, std::string_view name) {
  const elf::Symbol* const symbol = module != nullptr ? module->image.symbols().find(elf::SymbolQuery(name)) : nullptr;
  return symbol != nullptr ? module->address_of(*symbol) : Address();
}

// The module that exports the program's unwinder, if it started with one.
const link::Object* programs_unwinder() {
  const loader::StartupModules* const modules = api::startup_modules_if_read();
  return modules != nullptr ? link::find_in(modules->global_scope(), elf::SymbolQuery("_Unwind_Resume")).object
                            : nullptr;
}

// While the personality routine runs: the module that exports the unwinder at work. Null stands for the own copy.
constinit thread_local const link::Object* calling_unwinder = nullptr;

// After a cleanup, the unwinder that began must go on, as the frames above may have personality routines bound to it.
struct Cleanup {
  const _Unwind_Exception* exception;
  Address resume;  // zero for the own copy
};
constinit thread_local Cleanup running_cleanup{};

template <typename Function>
Function* unless_own(Address function, Function* own) {
  if (function != Address()) return pointer_to<Function>(function);
  start_own_unwinder();
  return own;
}

// The calling unwinder, by the code that it calls from. Nothing if none that can be reached is able to read its
// context.
std::optional<const link::Object*> find_unwinder(Address caller, const _Unwind_Context* context,
                                                 std::unique_ptr<loader::HostLibrary>& late_module) {
  const loader::ElfLibrary* module = loader::ElfLibrary::from(loader::library_at(caller));
  const loader::StartupModules* const modules = api::startup_modules_if_read();
  if (modules == nullptr) return nullptr;
  if (module == nullptr) module = modules->find_by_address(caller);
  if (const auto running = module == nullptr ? platform::module_at(caller) : std::nullopt) {
    if (auto read = loader::HostLibrary::read(*running)) module = (late_module = std::move(*read)).get();
  }
  if (module == nullptr) return nullptr;
  if (function_of(module, "_Unwind_Resume") != Address()) return module;
  // LLVM's context starts with a pointer to a vtable, and libgcc's with null or a pointer into the stack.
  const Address first_word = address_of(*reinterpret_cast<void* const*>(context));
  if ((first_word >= module->start() && first_word < module->end()) == (own_make == Make::llvm)) return nullptr;
  // A static program's unwinder is in its export table.
  if (platform::has_export_table() && module == &modules->program()) return programs_unwinder();
  return std::nullopt;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in their own parentheses
#define FORWARD(Returned, name, unwinder, parameters, arguments)               \
  extern "C" Returned __real_##name parameters;                                \
  extern "C" Returned __wrap_##name parameters {                               \
    return unless_own(function_of(unwinder, #name), &__real_##name) arguments; \
  }
// NOLINTEND(bugprone-macro-parentheses)

// src/build/library.mk takes the names from these lines.
FORWARD(_Unwind_Reason_Code, _Unwind_RaiseException, programs_unwinder(), (_Unwind_Exception * exception), (exception))
FORWARD(_Unwind_Reason_Code, _Unwind_Resume_or_Rethrow, programs_unwinder(), (_Unwind_Exception * thrown), (thrown))
FORWARD(void*, _Unwind_GetLanguageSpecificData, calling_unwinder, (_Unwind_Context * context), (context))
FORWARD(uintptr_t, _Unwind_GetRegionStart, calling_unwinder, (_Unwind_Context * context), (context))
FORWARD(uintptr_t, _Unwind_GetIP, calling_unwinder, (_Unwind_Context * context), (context))
FORWARD(uintptr_t, _Unwind_GetIPInfo, calling_unwinder, (_Unwind_Context * context, int* before), (context, before))
FORWARD(void, _Unwind_SetGR, calling_unwinder, (_Unwind_Context * context, int at, uintptr_t word), (context, at, word))
FORWARD(void, _Unwind_SetIP, calling_unwinder, (_Unwind_Context * context, uintptr_t address), (context, address))

extern "C" void __real__Unwind_Resume(_Unwind_Exception* exception);
extern "C" void __wrap__Unwind_Resume(_Unwind_Exception* exception) {
  const bool is_known = running_cleanup.exception == exception;
  const Address resume = is_known ? running_cleanup.resume : function_of(programs_unwinder(), "_Unwind_Resume");
  unless_own(resume, &__real__Unwind_Resume)(exception);
}

using Personality = _Unwind_Reason_Code(int, _Unwind_Action, uint64_t, _Unwind_Exception*, _Unwind_Context*) noexcept;
extern "C" Personality __real___gxx_personality_v0;
extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions, uint64_t kind,
                                                           _Unwind_Exception* exception,
                                                           _Unwind_Context* context) noexcept {
  const runtime::ReadSection reading;
  std::unique_ptr<loader::HostLibrary> late_module;
  const auto unwinder = find_unwinder(DLGRAFT_CALLER, context, late_module);
  // The exception then ends the process, as one does that nothing catches.
  if (!unwinder) return (actions & _UA_SEARCH_PHASE) != 0 ? _URC_FATAL_PHASE1_ERROR : _URC_FATAL_PHASE2_ERROR;
  const ScopedValue calling(calling_unwinder, *unwinder);
  const _Unwind_Reason_Code outcome = __real___gxx_personality_v0(version, actions, kind, exception, context);
  if (outcome == _URC_INSTALL_CONTEXT) running_cleanup = {exception, function_of(*unwinder, "_Unwind_Resume")};
  return outcome;
}
