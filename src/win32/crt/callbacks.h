#pragma once

#include "win32/loader.h"

namespace dlgraft::win32::crt {

// Whether a handler that was registered for the whole process can still be called: its DLL may have gone since.
template <typename Function>
bool is_still_loaded(Function* handler) {
  return handler != nullptr && (!has_loader() || loader().module_at(address_of(handler)).has_value());
}

}  // namespace dlgraft::win32::crt
