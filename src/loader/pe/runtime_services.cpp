#include "loader/pe/runtime_services.h"

#include "loader/pe/binder.h"
#include "loader/state.h"
#include "platform/platform.h"

namespace dlgraft::loader {
namespace {

// Where pages are large, an image may start in the middle of one.
const Dll* dll_on(Address page) {
  for (uint64_t offset = 0; offset < os::page_size(); offset += windows_page_size) {
    if (const Dll* dll = Dll::at(page + offset)) return dll;
  }
  return nullptr;
}

}  // namespace

std::optional<windows::ModuleView> RuntimeServices::module_at(Address address) {
  const Dll* dll = Dll::at(address);
  return dll != nullptr ? std::optional(dll->view()) : std::nullopt;
}

windows::ModuleLoader* RuntimeServices::loader_at(Address address) { return Dll::at(address); }

bool RuntimeServices::hold(windows::ModuleHandle module, windows::Hold hold) {
  const LoaderLock lock;
  Dll* dll = Dll::with_handle(module);
  if (dll != nullptr) dll->hold(hold);
  return dll != nullptr;
}

// A DLL can give up only the counts that DLLs took, never the host's.
bool RuntimeServices::release(windows::ModuleHandle module) {
  const LoaderLock lock;
  Dll* dll = Dll::with_handle(module);
  if (dll != nullptr && dll->has_inner_handles()) state.collector.drop_handle(*dll, &dll->space());
  return dll != nullptr;
}

// Static TLS needs the events, so Windows refuses for such a DLL.
bool RuntimeServices::disable_thread_events(windows::ModuleHandle module) {
  Dll* dll = Dll::with_handle(module);
  if (dll == nullptr || dll->image().tls) return false;
  dll->entry_points().mute_thread_events();
  return true;
}

void* RuntimeServices::symbol(windows::ModuleHandle module, const pe::SymbolName& symbol) {
  Dll* dll = Dll::with_handle(module);
  const auto target = dll != nullptr ? find_export(*dll, symbol) : Target{};
  return target ? target->address : nullptr;
}

const pe::Image* RuntimeServices::image(windows::ModuleHandle module) {
  const Dll* dll = Dll::with_handle(module);
  return dll != nullptr ? &dll->image().image : nullptr;
}

std::optional<os::Region> RuntimeServices::region_around(Address page) {
  const Dll* dll = dll_on(page);
  return dll != nullptr ? std::optional(dll->image().region_around(page)) : std::nullopt;
}

void RuntimeServices::note_protection(os::MemoryRange pages, os::Protection protection) {
  if (const Dll* dll = dll_on(address_of(pages.data()))) dll->image().note_protection(pages, protection);
}

Result<void*> RuntimeServices::math_function(const char* name) {
  // libm's handle is never freed.
  DLGRAFT_TRY_ASSIGN(Library* const libm,
                     load_by_name({&namespaces().the_default(), plain_policy()}, platform::native_profile().libm));
  if (const auto address = libm->find_symbol(name, nullptr)) return *address;
  return libm->lookup_error(name, nullptr);
}

void RuntimeServices::thread_attached() { EntryPoints::announce_thread_start(); }

void RuntimeServices::thread_detaching() { EntryPoints::announce_thread_end(); }

}  // namespace dlgraft::loader
