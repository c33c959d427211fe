#pragma once

#include "loader/elf/backend.h"
#include "loader/state.h"

namespace dlgraft::api {

// Until they are read, nothing has been loaded.
inline const loader::StartupModules* startup_modules_if_read() {
  return loader::state.has_tables() && loader::ElfBackend::get().has_started() ? &loader::startup_modules() : nullptr;
}

}  // namespace dlgraft::api
