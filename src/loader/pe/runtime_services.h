// The Windows runtime's way to the loader.
#pragma once

#include "windows/loader.h"

namespace dlgraft::loader {

class RuntimeServices final : public windows::Loader {
  std::optional<windows::ModuleView> module_at(Address address) override;
  windows::ModuleLoader* loader_at(Address address) override;
  bool hold(windows::ModuleHandle module, windows::Hold hold) override;
  bool release(windows::ModuleHandle module) override;
  bool disable_thread_events(windows::ModuleHandle module) override;
  void* symbol(windows::ModuleHandle module, const pe::SymbolName& symbol) override;
  const pe::Image* image(windows::ModuleHandle module) override;
  std::optional<os::Region> region_around(Address page) override;
  void note_protection(os::MemoryRange pages, os::Protection protection) override;
  Result<void*> math_function(const char* name) override;
  void thread_attached() override;
  void thread_detaching() override;
};

}  // namespace dlgraft::loader
