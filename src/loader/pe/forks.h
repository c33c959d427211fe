// The locks that threads take for DLLs without the loader's lock. A forked child must not find them held.
#pragma once

#include "win32/thread_list.h"

namespace dlgraft::loader {

// Over the list of DLLs that hear of threads.
inline constinit os::Mutex listeners_mutex;
// Over the tables of thunks of all DLLs. It comes before runtime::table_mutex.
inline constinit os::Mutex dll_thunks_mutex;

inline void lock_dll_tables() {
  win32::tls_templates_mutex.lock();
  win32::threads_mutex.lock();
  listeners_mutex.lock();
  dll_thunks_mutex.lock();
}

inline void unlock_dll_tables() {
  dll_thunks_mutex.unlock();
  listeners_mutex.unlock();
  win32::threads_mutex.unlock();
  win32::tls_templates_mutex.unlock();
}

}  // namespace dlgraft::loader
