// What the Windows runtime needs from the loader, which installs itself before any code of a DLL runs.
#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "win32/types.h"

namespace dlgraft::win32 {

// A DLL in memory. The views last until it is unloaded.
struct ModuleView {
  Bytes image;            // all readable; an RVA is an offset into it, and its start is the HMODULE
  Bytes exception_table;  // the exception directory, inside `image`
  std::string_view path;  // or the name given to a load from memory

  HMODULE handle() const { return const_cast<std::byte*>(image.data()); }
};

class ModuleHandles;

class Loader {
 public:
  virtual ModuleHandles& handles() = 0;
  // The DLL that holds `address`. It takes no lock, so a signal handler may ask.
  virtual std::optional<ModuleView> module_at(Address address) = 0;
  // A symbol of one of the host's ELF libraries, such as "libm.so.6", which is loaded on first use and then kept.
  virtual Result<void*> host_symbol(const char* library, const char* name) = 0;

  // Both run on the thread concerned, and call each DLL's TLS callbacks and DllMain.
  virtual void thread_attached() = 0;
  virtual void thread_detaching() = 0;

 protected:
  ~Loader() = default;
};

void install_loader(Loader& loader);
bool has_loader();
Loader& loader();

}  // namespace dlgraft::win32
