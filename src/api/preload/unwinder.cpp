// Starting libgcc_s would cost every program under `dlgraft run` as much as all the rest of this library, so the
// library has an unwinder of its own. The link sends its C++ runtime's calls here, and they go on to the program's
// unwinder if that started with one, as they would without this copy.
#include <unwind.h>

#include "loader/dl/dl.h"
#include "loader/elf/backend.h"
#include "loader/state.h"
#include "runtime/image_list.h"
#include "runtime/readers.h"

using namespace dlgraft;

namespace {

const loader::StartupModules* startup_modules_if_read() {
  return loader::state.has_tables() && loader::ElfBackend::get().has_started() ? &loader::startup_modules() : nullptr;
}

// libgcc learns the sizes of the registers when it starts to unwind. A libgcc_s that came later may have begun this
// exception, and its contexts are laid out as this copy's are.
void start_own_unwinder() {
  static constinit std::atomic<bool> has_started{false};
  if (has_started) return;
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  has_started = true;
}

// While the personality routine runs: the loaded library that called it, if any. A plugin may bring LLVM's unwinder,
// whose contexts no other can read.
constinit thread_local const loader::Library* calling_unwinder = nullptr;

template <typename Function>
Function* choose(std::string_view name, Function* own) {
  if (const link::Object* const unwinder = calling_unwinder != nullptr ? calling_unwinder->as_elf() : nullptr) {
    const elf::Symbol* const symbol = unwinder->image.symbols().find(elf::SymbolQuery(name));
    if (symbol != nullptr) return pointer_to<Function>(unwinder->address_of(*symbol));
  }
  if (const loader::StartupModules* const modules = startup_modules_if_read()) {
    const link::Definition found = link::find_in(modules->global_scope(), elf::SymbolQuery(name));
    if (found) return pointer_to<Function>(found.object->address_of(*found.symbol));
  }
  start_own_unwinder();
  return own;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in their own parentheses
#define FORWARD(Returned, name, parameters, arguments) \
  extern "C" Returned __real_##name parameters;        \
  extern "C" Returned __wrap_##name parameters { return choose(#name, &__real_##name) arguments; }
// NOLINTEND(bugprone-macro-parentheses)

// src/api/build.mk takes the names from these lines.
FORWARD(_Unwind_Reason_Code, _Unwind_RaiseException, (_Unwind_Exception * exception), (exception))
FORWARD(_Unwind_Reason_Code, _Unwind_Resume_or_Rethrow, (_Unwind_Exception * exception), (exception))
FORWARD(void, _Unwind_Resume, (_Unwind_Exception * exception), (exception))
FORWARD(void*, _Unwind_GetLanguageSpecificData, (_Unwind_Context * context), (context))
FORWARD(_Unwind_Ptr, _Unwind_GetRegionStart, (_Unwind_Context * context), (context))
FORWARD(_Unwind_Ptr, _Unwind_GetIPInfo, (_Unwind_Context * context, int* is_before), (context, is_before))
FORWARD(void, _Unwind_SetGR, (_Unwind_Context * context, int index, _Unwind_Word value), (context, index, value))
FORWARD(void, _Unwind_SetIP, (_Unwind_Context * context, _Unwind_Ptr address), (context, address))

using Personality = _Unwind_Reason_Code(int, _Unwind_Action, uint64_t, _Unwind_Exception*, _Unwind_Context*) noexcept;
extern "C" Personality __real___gxx_personality_v0;
extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions, uint64_t kind,
                                                           _Unwind_Exception* exception,
                                                           _Unwind_Context* context) noexcept {
  const runtime::ReadSection reading;
  const ScopedValue calling(calling_unwinder, loader::library_at(DLGRAFT_CALLER));
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}

// The own copy must see loaded code. Until the host's modules are read there is none, and dlgraft's own calls come
// here.
extern "C" int __real__dl_find_object(void* address, elf::FoundObject* result);
extern "C" int __wrap__dl_find_object(void* address, elf::FoundObject* result) {
  return (startup_modules_if_read() != nullptr ? runtime::find_object : __real__dl_find_object)(address, result);
}
