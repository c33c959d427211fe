#include "loader/pe/runtime_services.h"

#include "loader/lifetime.h"
#include "loader/pe/dll.h"

namespace dlgraft::loader {
namespace {

using win32::HMODULE;

// Where pages are large, an image may start in the middle of one.
const Dll* dll_on(Address page) {
  for (uint64_t offset = 0; offset < os::page_size(); offset += windows_page_size) {
    if (const Dll* dll = Dll::at(page + offset)) return dll;
  }
  return nullptr;
}

class Services final : public win32::Loader, win32::ModuleHandles {
  ModuleHandles& handles() override { return *this; }

  std::optional<win32::ModuleView> module_at(Address address) override {
    const Dll* dll = Dll::at(address);
    return dll != nullptr ? std::optional(dll->view()) : std::nullopt;
  }

  Result<void*> host_symbol(const char* name, const char* symbol) override {
    // Its handle is never freed.
    DLGRAFT_TRY_ASSIGN(Library* const library, load_by_name({&Namespace::the_default(), plain_policy()}, name));
    if (const auto address = library->find_symbol(symbol, nullptr)) return *address;
    return library->lookup_error(symbol, nullptr);
  }

  void thread_attached() override { EntryPoints::announce_thread_start(); }
  void thread_detaching() override { EntryPoints::announce_thread_end(); }

  bool hold(HMODULE module, win32::Hold hold) override {
    const LoaderLock lock;
    Dll* dll = Dll::with_handle(module);
    if (dll != nullptr) dll->hold(hold);
    return dll != nullptr;
  }

  // A DLL can give up only the counts that DLLs took, never the host's.
  bool release(HMODULE module) override {
    const LoaderLock lock;
    Dll* dll = Dll::with_handle(module);
    if (dll != nullptr && dll->life.inner_handles != 0) drop_handle(*dll, dll->space());
    return dll != nullptr;
  }

  // Static TLS needs the events, so Windows refuses for such a DLL.
  bool disable_thread_events(HMODULE module) override {
    Dll* dll = Dll::with_handle(module);
    if (dll == nullptr || dll->image().tls()) return false;
    dll->entry_points().mute_thread_events();
    return true;
  }

  void* symbol(HMODULE module, const pe::SymbolName& symbol) override {
    Dll* dll = Dll::with_handle(module);
    const auto target = dll != nullptr ? dll->find_export(symbol) : Target{};
    return target ? target->address : nullptr;
  }

  const pe::Image* image(HMODULE module) override {
    const Dll* dll = Dll::with_handle(module);
    return dll != nullptr ? &dll->image().image() : nullptr;
  }

  std::optional<os::Region> region_around(Address page) override {
    const Dll* dll = dll_on(page);
    return dll != nullptr ? std::optional(dll->image().region_around(page)) : std::nullopt;
  }

  void note_protection(os::MemoryRange pages, os::Protection protection) override {
    if (const Dll* dll = dll_on(address_of(pages.data()))) dll->image().note_protection(pages, protection);
  }
};

}  // namespace

void serve_windows_runtime() {
  static Immortal<Services> services;
  win32::install_loader(*services);
}

}  // namespace dlgraft::loader
