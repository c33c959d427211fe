// When libraries and namespaces start and end. Everything here needs the loader's lock, and may let go of it for a
// while to run an image's code.
#pragma once

#include "loader/namespace.h"

namespace dlgraft::loader {

// Runs the initialisers that are still due among `order`, or waits for the threads that are running them.
Result<void> initialize(std::span<Library* const> order);
// For libraries that are being unloaded together: they are linked through next_doomed, and held by the caller.
bool has_finalizers_due(Library* doomed) noexcept;
void finalize(Library* doomed) noexcept;
// For a library of the host's whose own finalisers are about to run. It takes the lock.
void finalize_users_at_exit(const Library& used);

// A handle that code in the library's own namespace opened does not keep that namespace alive; if it did, a plugin that
// never closes one would pin them both. `opener` is that code's namespace, or null for the host.
void add_handle(Library& library, const Namespace* opener = nullptr);
// False if it has none.
bool drop_handle(Library& library, const Namespace* closer = nullptr) noexcept;

// Keeps a library and its namespace for work in progress.
void add_hold(Library& library) noexcept;
void drop_hold(Library& library) noexcept;

void drop_reference(Namespace& space) noexcept;

// Marks a library that may have lost its last use, and unloads all that have. Dependency cycles go too.
void suspect(Library& library) noexcept;
void collect() noexcept;

// Another thread that is running an initialiser or a finaliser, or none.
os::ThreadId other_thread_in_routine() noexcept;

// In the child of a fork: what other threads had half initialised is left alone, and loaded afresh if it is asked for.
void abandon_other_threads_loads() noexcept;

}  // namespace dlgraft::loader
