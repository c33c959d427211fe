#include "loader/dl/handles.h"

#include <cstdlib>

#include "loader/dl/dl.h"
#include "loader/elf/host.h"
#include "loader/lock.h"
#include "runtime/lock.h"

namespace dlgraft::loader::dl {
namespace {

constinit thread_local char* message = nullptr;
constinit thread_local char* unread = nullptr;

constinit os::ThreadExitHook free_message([](void*) {
  std::free(std::exchange(message, nullptr));
  unread = nullptr;
});

}  // namespace

void clear_error() noexcept { unread = nullptr; }

void set_lasting_error(char* text) noexcept { unread = text; }

void set_error(std::string_view text) noexcept {
  static constinit char no_memory[] = "out of memory";
  char* const copy = strndup(text.data(), text.size());
  unread = copy != nullptr ? copy : no_memory;
  if (char* const earlier = std::exchange(message, copy)) return std::free(earlier);
  prepare_for_forks();
  const os::Locked locked(runtime::table_mutex);
  free_message.arm(&message);
}

char* error() { return std::exchange(unread, nullptr); }

Library* own_library_of(void* handle) {
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT) return nullptr;
  const auto& entry = *static_cast<const runtime::ImageEntry*>(handle);
  return entry.mark == runtime::ImageEntry::own_mark ? &Library::owner_of(entry) : nullptr;
}

Result<Library*> library_of(void* handle) {
  if (Library* library = own_library_of(handle)) return library;
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) {
    DLGRAFT_TRY_ASSIGN(const Host* host, Host::current());
    if (Library* library = host->find_by_address(address_of(static_cast<link_map*>(handle)->l_ld))) return library;
  }
  return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "that is no handle of a loaded library");
}

link_map* link_map_of(Library& library) {
  dl_find_object found{};
  const ElfLibrary* elf = ElfLibrary::from(&library);
  const bool is_known =
      library.space() == nullptr &&
      runtime::system_lookups.find_object(pointer_to(elf->bias + elf->image.layout().start()), &found) == 0;
  return is_known ? found.dlfo_link_map : &library.entry().map;
}

Result<Library*> module_at(Address address) {
  if (Library* library = library_at(address)) return library;
  DLGRAFT_TRY_ASSIGN(const Host* host, Host::current());
  return host->find_by_address(address);
}

}  // namespace dlgraft::loader::dl
