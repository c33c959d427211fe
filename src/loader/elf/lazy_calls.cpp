#include "loader/elf/lazy_calls.h"

#include <cerrno>

#include "base/demangle.h"
#include "link/bridging.h"
#include "loader/elf/binder.h"
#include "os/process.h"
#include "runtime/fatal.h"

namespace dlgraft::loader {
namespace {

std::optional<Address> look_again(Stub& stub) {
  const runtime::ReadSection reading;
  const Result<link::Binding> binding = LiveBinder::bind_running(
      *stub.library, [&] { return running_scope_of(*stub.library); },
      [&](LiveBinder& binder) { return binder.resolve(*stub.library, *stub.symbol, elf::LookupPurpose::call); });
  if (!binding) runtime::fatal_error(binding.error().message);
  Address target(binding->value);
  if (binding->kind == link::Binding::Kind::indirect) {
    target = arch::call_ifunc_resolver(target);
  } else if (binding->kind != link::Binding::Kind::address) {
    return std::nullopt;
  }
  stub.thunk.retarget(target);
  return target;
}

uint64_t resolve_call(Stub* stub) try {
  const int saved_errno = errno;
  if (const auto target = look_again(*stub)) {
    errno = saved_errno;
    return target->value;
  }
  const elf::SymbolQuery query = stub->library->image.symbols().query_for(*stub->symbol, elf::LookupPurpose::call);
  const std::string reason = link::why_not_bridged(*stub->library, query);
  runtime::fatal_error(concat(Untrusted{stub->library->path()}, " called an undefined symbol: ",
                              Untrusted{demangle(query.name)}, reason.empty() ? "" : "\n  ", reason));
} catch (const std::bad_alloc&) {
  runtime::fatal_error("no memory to bind a function");
}

}  // namespace

bool can_bind_lazily(const elf::Image& image, const elf::Symbol& symbol) {
  return (image.dynamic().flags & elf::df_bind_now) == 0 &&
         (symbol.st_other & image.architecture().variant_call_flag) == 0 &&
         os::environment_variable("LD_BIND_NOW").empty();
}

Result<Address> make_lazy_call(MappedLibrary& library, const elf::Symbol& symbol) {
  arch::prepare_register_saving();
  return library.stub(dlgraft_arch_resolve_and_call, address_of(&resolve_call), &symbol);
}

}  // namespace dlgraft::loader
