// What kernel32's module functions need from the loader.
#pragma once

#include <span>
#include <vector>

#include "os/address_space.h"
#include "pe/imports.h"
#include "win32/export_table.h"
#include "win32/loader.h"

namespace dlgraft::win32 {

enum class Hold : uint8_t { none, counted, pinned };

// Loads and lookups on behalf of one DLL: in its namespace, from its folder, and under its options.
class ModuleLoader {
 public:
  // `name` is an absolute path of the host, or a file name. The result is counted.
  virtual Result<HMODULE> load(const std::string& name, std::span<const std::string> more_folders) = 0;
  // Null if it is not loaded.
  virtual HMODULE find(const std::string& name, Hold hold) = 0;
  virtual std::vector<HMODULE> modules() = 0;
  // Null if nothing provides it, or the options forbid it.
  virtual void* system_symbol(std::string_view dll, Provider provider, const pe::SymbolName& symbol) = 0;

 protected:
  ~ModuleLoader() = default;
};

// A return address cannot tell which DLL called, because of tail calls. So for these functions each DLL is given a
// thunk of its own, which leaves its ModuleLoader here.
bool needs_calling_dll(const ExportRecord& function);
extern "C" constinit thread_local ModuleLoader* win32_calling_dll;

// What works on any DLL, whoever asks. Each fails if `module` is not the handle of a loaded DLL.
class ModuleHandles {
 public:
  virtual bool hold(HMODULE module, Hold hold) = 0;
  virtual bool release(HMODULE module) = 0;
  virtual bool disable_thread_events(HMODULE module) = 0;
  // Null if it has no such export.
  virtual void* symbol(HMODULE module, const pe::SymbolName& symbol) = 0;
  virtual const pe::Image* image(HMODULE module) = 0;

  // The loader keeps track of how DLLs' pages are protected. Nothing for any other memory.
  virtual std::optional<os::Region> region_around(Address page) = 0;
  virtual void note_protection(os::MemoryRange pages, os::Protection protection) = 0;

 protected:
  ~ModuleHandles() = default;
};

}  // namespace dlgraft::win32
