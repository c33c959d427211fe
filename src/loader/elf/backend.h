// The ELF backend, and all that it keeps for the process. Everything here needs the loader's lock, unless it says
// otherwise.
#pragma once

#include "link/search.h"
#include "loader/backend.h"
#include "loader/elf/host.h"
#include "loader/elf/host_finalizers.h"
#include "loader/elf/host_pins.h"

namespace dlgraft::loader {

class ElfBackend final : public Backend {
 public:
  static ElfBackend& get() { return *static_cast<ElfBackend*>(of(link::Format::elf)); }

  std::unique_ptr<Load> begin(Transaction& transaction) override;
  void release_unused() noexcept override;

  // Wakes a debugger that has missed a change to the list of images. The caller need not hold the loader's lock. If it
  // does, the lock is released meanwhile.
  static void update_debugger() noexcept;
  // Reads the modules that the program started with, at the first call. It needs no lock.
  Result<const StartupModules*> read_startup_modules();
  bool has_started() const { return has_started_.load(std::memory_order_acquire); }
  // Brings `host` up to date with what the host has opened and closed. It may let go of the lock.
  Result<Host*> current_host();

  void note_lowest(Address start) { free_end = free_end == Address() ? start : std::min(free_end, start); }

  FirstMade<const StartupModules> startup;
  Host host;
  HostPins pins;
  HostFinalizers host_finalizers;
  // ld.so.cache as the last successful load mapped it, so that a load which fails leaves no mapping behind.
  std::shared_ptr<const link::LdCacheFile::Contents> ld_cache;
  // The lowest address of a library, below which the next will probably fit. It is zero after an unload, so that the
  // system fills the gap.
  Address free_end;
  // Where the group of the last prepared image that was written lies, so that the next group can follow it.
  struct {
    uint32_t process = 0;
    uint64_t key = 0;
    Address start;
    Address end;
  } last_prepared;
  bool has_asked_for_unwinder = false;
  // Whether a program under `dlgraft run` has no unwinder yet, and may make libc fetch one for a backtrace.
  bool host_awaits_unwinder = false;

 private:
  Result<void> refresh_host(platform::ModuleCounts counts);
  Result<void> adopt_new_modules();

  std::atomic<bool> has_started_{false};
};

// Once read_startup_modules() has succeeded, as it has for whoever has an ELF library. It needs no lock.
inline const StartupModules& startup_modules() { return *ElfBackend::get().startup.get(); }
// The host's modules, as current_host() last left them.
inline Host& known_host() { return ElfBackend::get().host; }

}  // namespace dlgraft::loader
