#include "win32/loader.h"

#include <atomic>

namespace dlgraft::win32 {
namespace {

constinit std::atomic<Loader*> installed{nullptr};

}  // namespace

void install_loader(Loader& loader) { installed = &loader; }
bool has_loader() { return installed != nullptr; }
Loader& loader() { return *installed; }

}  // namespace dlgraft::win32
