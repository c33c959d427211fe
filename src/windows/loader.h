// What a Windows runtime needs from the loader.
#pragma once

#include <span>
#include <vector>

#include "link/pe/system_dlls.h"
#include "os/address_space.h"

namespace dlgraft::windows {

// An HMODULE: the address of a module's headers.
using ModuleHandle = void*;

// A DLL in memory. The views last until it is unloaded.
struct ModuleView {
  Bytes image;            // all readable; an RVA is an offset into it
  Bytes exception_table;  // the exception directory, inside `image`
  std::string_view path;  // or the name given to a load from memory
  uint64_t serial;        // not zero, and no other load in the process has it

  ModuleHandle handle() const { return const_cast<std::byte*>(image.data()); }
};

enum class Hold : uint8_t { none, counted, pinned };

// Loads and lookups on behalf of one DLL: in its namespace, from its folder, and under its options.
class ModuleLoader {
 public:
  // `name` is a path of the host, or a file name. The result is counted, and may be a DLL that Windows has loaded.
  virtual Result<ModuleHandle> load(const std::string& name, std::span<const std::string> more_folders) = 0;
  // For DLGRAFT_DEBUG, where the runtime has refused a load by itself. `reason` is printable.
  virtual void trace_failed_load(std::string_view name, std::string_view reason) const = 0;
  // Null if it is not loaded.
  virtual ModuleHandle find(const std::string& name, Hold hold) = 0;
  // Whether the options say that the host has that DLL. Then system_symbol() gives the host's definitions for it.
  virtual bool is_provided_by_host(std::string_view name) const = 0;
  virtual std::vector<ModuleHandle> modules() = 0;
  // Null if nothing provides it, or the options forbid it.
  virtual void* system_symbol(std::string_view dll, link::SystemDlls::Family family, const pe::SymbolName& symbol) = 0;

 protected:
  ~ModuleLoader() = default;
};

// What works on any DLL, whoever asks.
class Loader {
 public:
  // The DLL that holds `address`. It takes no lock, so a signal handler may ask.
  virtual std::optional<ModuleView> module_at(Address address) = 0;

  // The same DLL, to ask on its behalf. Null if there is none.
  virtual ModuleLoader* loader_at(Address address) = 0;

  // These fail if `module` is not the handle of a loaded DLL.
  virtual bool hold(ModuleHandle module, Hold hold) = 0;
  virtual bool release(ModuleHandle module) = 0;
  virtual bool disable_thread_events(ModuleHandle module) = 0;
  // Null if it has no such export.
  virtual void* symbol(ModuleHandle module, const pe::SymbolName& symbol) = 0;
  virtual const pe::Image* image(ModuleHandle module) = 0;

  // The loader keeps track of how DLLs' pages are protected. Nothing for any other memory.
  virtual std::optional<os::Region> region_around(Address page) = 0;
  virtual void note_protection(os::MemoryRange pages, os::Protection protection) = 0;

  // A function of the host's libm, which is loaded on first use and then kept.
  virtual Result<void*> math_function(const char* name) = 0;

  // Both run on the thread concerned, and call each DLL's TLS callbacks and DllMain.
  virtual void thread_attached() = 0;
  virtual void thread_detaching() = 0;

 protected:
  ~Loader() = default;
};

}  // namespace dlgraft::windows
