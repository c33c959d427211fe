// Makes the host's unwinders and its calls of backtrace_symbols see dlgraft's images, by pointing GOT slots at
// dlgraft's functions. Unlike __register_frame this costs other throws nothing, and unlike exporting the names it works
// however dlgraft itself was loaded.
#pragma once

#include "base/function_ref.h"
#include "link/scope.h"

namespace dlgraft::runtime {

struct ImportHooks {
  // Whether the old value of a GOT slot for _dl_find_object or dl_iterate_phdr is the hook of another copy of dlgraft.
  // If so, this copy passes on to it what it cannot answer.
  FunctionRef<bool(Address)> is_earlier_hook;
  // What is to stand for backtrace_symbols or backtrace_symbols_fd, given by name. Zero leaves the slot alone.
  FunctionRef<Address(std::string_view)> symbolizer;
};

// The module must be fully relocated. Calls must not overlap in time.
Result<void> hook_imports(const link::Object& module, const ImportHooks& hooks);
// The same for the slots of one import, if the module has it.
Result<void> redirect_import(const link::Object& module, std::string_view name, Address hook);

}  // namespace dlgraft::runtime
