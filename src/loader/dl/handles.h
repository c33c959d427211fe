// What the dlopen family has in common: handles, callers, and the message for dlerror.
#pragma once

#include "loader/library.h"
#include "runtime/image_list.h"

namespace dlgraft::loader::dl {

void clear_error() noexcept;
// It calls no malloc.
void set_error(std::initializer_list<TextPiece> pieces) noexcept;

// Runs one of the family. On failure it leaves the message for dlerror, and returns `failed`.
template <typename Returned, typename Body>
Returned reporting(Returned failed, const Body& body) {
  try {
    // The error is freed before the message is left, since a host's free may call dlsym, which would clear that.
    arena::String message;
    if (Result<Returned> result = body()) {
      clear_error();
      return *result;
    } else {
      message = result.error().message;
    }
    set_error({message});
  } catch (const std::bad_alloc&) {
    set_error({"out of memory"});
  }
  return failed;
}

// Null unless `handle` is one of dlgraft's. It takes no lock.
Library* own_library_of(void* handle);
// These two need the loader's lock, and may let go of it. A handle of the system loader's gives the host's library.
Result<Library*> library_of(void* handle);
// Null for an address in no module.
Result<Library*> module_at(Address address);

// What dlopen gives for a library. A DLL's is made when it is first asked for. The rest here need no lock.
runtime::ImageEntry& handle_of(Library& library);
// For the host's modules it is the system loader's own, so that following it walks their list.
elf::LinkMap* link_map_of(Library& library);
// A module's path, or for the program's empty one its argv[0].
const char* name_for_callers(const char* path);

}  // namespace dlgraft::loader::dl
