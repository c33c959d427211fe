#pragma once

namespace dlgraft::loader {

class Library;

// At exit, glibc may come to a library of the host's before it comes to dlgraft, whose images still use that library.
// This sees to it that their finalisers run first all the same. It costs nothing until the process exits.
void precede_host_finalizers_at_exit(const Library& user);

}  // namespace dlgraft::loader
