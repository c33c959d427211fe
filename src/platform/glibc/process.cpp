#include <malloc.h>
#include <unistd.h>

#include <cstring>

#include "platform/glibc/state.h"

namespace dlgraft::platform {
namespace {

// glibc shows the arguments to initialisers, and to nobody else.
[[gnu::section(".text.startup")]] void remember_arguments(int count, char** values, char** /*environment*/) {
  glibc::state.arguments = {count, values, nullptr};
}
[[gnu::used, gnu::section(".init_array.00100")]] auto* const remember_arguments_entry = &remember_arguments;

}  // namespace

const SystemProfile& native_profile() { return glibc_profile; }

ProgramArguments program_arguments() { return {glibc::state.arguments.count, glibc::state.arguments.values, environ}; }

const char* describe_errno(int error_number) { return strerrordesc_np(error_number); }

void trim_heap() { malloc_trim(0); }

}  // namespace dlgraft::platform
