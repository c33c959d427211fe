#include "loader/elf/host_pins.h"

#include "loader/elf/backend.h"
#include "loader/lock.h"

namespace dlgraft::loader {

void HostPins::pin(const arena::String& path) {
  ElfBackend& backend = ElfBackend::get();
  const auto before = [&] {
    const LoaderLock lock;
    return backend.host.counts();
  }();
  void* handle = platform::pin_module(path.c_str());
  const ScopeExit close_if_unused([&] {
    if (handle != nullptr) platform::close_handle(handle);
  });

  const LoaderLock lock;
  if (!backend.current_host()) return;
  // The module was gone when the system loader was asked for it, and may have come back since.
  if (handle == nullptr && (!before || before != backend.host.counts())) return;
  for (HostLibrary* library : backend.host.libraries()) {
    if (library->path() != path || library->is_pinned()) continue;
    library->pin_ = std::exchange(handle, nullptr);
    library->was_pinned_ = true;
    ++backend.pins.count_;
    return;
  }
}

void HostPins::release_unused(const Host& host) noexcept {
  for (size_t index = 0; count_ != 0 && index < host.libraries().size(); ++index) {
    HostLibrary& library = *host.libraries()[index];
    if (!library.is_pinned() || library.is_in_use()) continue;
    void* const handle = *std::exchange(library.pin_, std::nullopt);
    --count_;
    const LoaderUnlocked unlocked;
    if (handle != nullptr) platform::close_handle(handle);
  }
}

}  // namespace dlgraft::loader
