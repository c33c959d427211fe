// The member of an archive that only a shared module gets. The main member refers to _start, which a program has from
// its start-up file. In a module the linker finds it here, and with it a reserve of static TLS that is small enough for
// dlopen.
#include <dlfcn.h>
#include <link.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("hidden")]] void _start() { __builtin_trap(); }

namespace {

// As -z nodelete does for libdlgraft.so: the host's unwinders and threads keep pointers into dlgraft.
[[gnu::constructor(101)]] void stay_loaded() {
  Dl_info info{};
  link_map* own = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&stay_loaded), &info, reinterpret_cast<void**>(&own), RTLD_DL_LINKMAP) == 0)
    return;
  if (void* handle = dlopen(own->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) dlclose(handle);
}

}  // namespace
