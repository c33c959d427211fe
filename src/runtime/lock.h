#pragma once

#include "os/thread.h"

namespace dlgraft::runtime {

// Guards the small tables that running code reaches without the loader's lock. Nothing is called under it but malloc.
inline constinit os::Mutex table_mutex;

}  // namespace dlgraft::runtime
