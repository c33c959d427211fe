#include "win32/loader.h"

#include <atomic>

namespace dlgraft::win32 {
namespace {

constinit std::atomic<Loader*> installed{nullptr};

}  // namespace

void install_loader(Loader& loader) { installed = &loader; }
bool has_loader() { return installed != nullptr; }
Loader& loader() { return *installed; }

uint64_t serial_of_dll_at(Address code) {
  const auto module = has_loader() ? loader().module_at(code) : std::nullopt;
  return module ? module->serial : 0;
}

}  // namespace dlgraft::win32
