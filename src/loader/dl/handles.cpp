#include "loader/dl/handles.h"

#include "loader/dl/dl.h"
#include "loader/elf/backend.h"
#include "loader/state.h"

namespace dlgraft::loader::dl {
namespace {

struct Message : arena::Allocated {
  arena::String text;
};
constinit thread_local Message* message = nullptr;
constinit thread_local char* unread = nullptr;

// Programs read any handle as a link_map.
struct ForeignHandle final : Attachment {
  explicit ForeignHandle(Library& library)
      : entry{.map = {library.start().value, library.name().c_str(), nullptr, nullptr, nullptr}, .owner = &library} {}

  runtime::ImageEntry entry;
};

}  // namespace

void free_error(void* /*unused*/) {
  unread = nullptr;
  delete std::exchange(message, nullptr);
}

void clear_error() noexcept { unread = nullptr; }

void set_error(std::initializer_list<TextPiece> pieces) noexcept try {
  auto made = std::make_unique<Message>();
  append_pieces(made->text, pieces);
  if (message == nullptr) state.dl.error_cleanup.arm(&message);
  unread = made->text.data();
  delete std::exchange(message, made.release());
} catch (const std::bad_alloc&) {
  unread = const_cast<char*>("out of memory");
}

char* error() { return std::exchange(unread, nullptr); }

Library* own_library_of(void* handle) {
  if (elf::is_rtld_default(handle) || elf::is_rtld_next(handle)) return nullptr;
  const auto& entry = *static_cast<const runtime::ImageEntry*>(handle);
  return entry.mark == runtime::ImageEntry::own_mark ? static_cast<Library*>(entry.owner) : nullptr;
}

Result<Library*> library_of(void* handle) {
  if (Library* library = own_library_of(handle)) return library;
  if (!elf::is_rtld_default(handle) && !elf::is_rtld_next(handle)) {
    DLGRAFT_TRY_ASSIGN(const Host* host, ElfBackend::get().current_host());
    if (Library* library = host->find_by_address(address_of(static_cast<elf::LinkMap*>(handle)->l_ld))) return library;
  }
  return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "that is no handle of a loaded library");
}

runtime::ImageEntry& handle_of(Library& library) {
  if (ElfLibrary* elf = ElfLibrary::from(&library)) return elf->entry();
  Attachment* const made = library.dl_handle.get();
  return static_cast<ForeignHandle&>(made ? *made : library.dl_handle.offer(std::make_unique<ForeignHandle>(library)))
      .entry;
}

elf::LinkMap* link_map_of(Library& library) {
  const HostLibrary* host = HostLibrary::from(&library);
  elf::LinkMap* systems = host != nullptr ? platform::link_map_at(host->bias + host->image.layout().start()) : nullptr;
  return systems != nullptr ? systems : &handle_of(library).map;
}

const char* name_for_callers(const char* path) {
  const platform::ProgramArguments arguments = platform::program_arguments();
  return *path == '\0' && arguments.count > 0 && arguments.values[0] != nullptr ? arguments.values[0] : path;
}

Result<Library*> module_at(Address address) {
  if (Library* library = library_at(address)) return library;
  DLGRAFT_TRY_ASSIGN(const Host* host, ElfBackend::get().current_host());
  return host->find_by_address(address);
}

}  // namespace dlgraft::loader::dl
