// What the loader leaves to the link of an ELF host: which parts it has, and when the process ends.
#include "loader/state.h"
#include "loader/zlib.h"

// The linker gathers the entries of DLGRAFT_REGISTER_BACKEND between these.
extern "C" [[gnu::visibility("hidden")]] const dlgraft::loader::BackendEntry __start_dlgraft_backends[];
extern "C" [[gnu::visibility("hidden")]] const dlgraft::loader::BackendEntry __stop_dlgraft_backends[];

namespace dlgraft::loader {
namespace {

// Among the host's own finalisers, and so after every exit handler, as with glibc.
[[gnu::destructor(101)]] void finalize_all_at_exit() { state.init_fini.finalize_at_exit(); }

}  // namespace

std::span<const BackendEntry> linked_backends() { return {__start_dlgraft_backends, __stop_dlgraft_backends}; }

[[gnu::weak]] zip::Zlib linked_zlib() { return {}; }

}  // namespace dlgraft::loader
