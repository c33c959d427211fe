// What the loader needs of the list of attached threads.
#pragma once

#include "base/result.h"
#include "os/thread.h"

namespace dlgraft::win32 {

struct Thread;

// As attach_thread(), for a caller that can report a failure. After one, std::bad_alloc included, the thread is as it
// was.
Result<void> try_to_attach_thread(Thread* made = nullptr);
// As attach_thread(). It takes over `made`, whose TEB others could be told of before the thread ran.
Thread& attach_thread_as(Thread* made);
// As detach_thread(), but no DLL is told.
void abandon_thread();

// Taken in this order, and held across a fork.
inline constinit os::Mutex tls_templates_mutex;
inline constinit os::Mutex threads_mutex;

}  // namespace dlgraft::win32
