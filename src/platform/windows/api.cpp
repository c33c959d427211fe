// The functions of the public interface that a Windows host has in another form, or not at all.
#include <dlgraft/cache.h>
#include <dlgraft/dlfcn.h>

#include "api/boundary.h"
#include "platform/windows/thread_word.h"

using namespace dlgraft;

namespace {

dlgraft_library* load_from_handle(HANDLE handle, uint64_t offset, uint64_t size, std::string_view label,
                                  const dlgraft_options* options, dlgraft_error** error) {
  const auto borrow = [&]() -> Result<os::File> {
    if (platform::descriptor_of(handle) <= 0)
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the handle or the descriptor is not valid");
    return os::File::borrow(platform::descriptor_of(handle));
  };
  return api::load_open_file(borrow, offset, size, label, options, error);
}

dlgraft_status no_prepared_images(dlgraft_error** error) {
  return api::reporting(error, []() -> Result<void> {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "a Windows host keeps no prepared images, as it cannot map one in place");
  });
}

constinit windows::ThreadWord has_dl_error;

void* no_dlopen_family() {
  has_dl_error.set(true);
  return nullptr;
}

}  // namespace

dlgraft_library* dlgraft_load_handle(void* handle, uint64_t offset, uint64_t size, const char* name,
                                     const dlgraft_options* options, dlgraft_error** error) {
  return load_from_handle(handle, offset, size, name != nullptr ? name : "<handle>", options, error);
}

// For a caller without the header. The descriptor is one of msvcrt.dll's.
#undef dlgraft_load_fd
dlgraft_library* dlgraft_load_fd(int fd, uint64_t offset, uint64_t size, const char* name,
                                 const dlgraft_options* options, dlgraft_error** error) {
  const auto handle = reinterpret_cast<HANDLE>(fd < 0 ? -1 : _get_osfhandle(fd));
  return load_from_handle(handle, offset, size, api::DescriptorLabel(name, fd), options, error);
}

// No plugin can use the room, so the offer is harmless.
void dlgraft_add_static_tls(void* /*area*/, size_t /*size*/) {}

dlgraft_status dlgraft_cache_list(const char* /*directory*/, bool /*verify*/, dlgraft_prepared_visitor /*visit*/,
                                  void* /*context*/, dlgraft_error** error) {
  return no_prepared_images(error);
}
dlgraft_status dlgraft_cache_clear(const char* /*directory*/, dlgraft_error** error) {
  return no_prepared_images(error);
}

void* dlgraft_dlopen(const char* /*file*/, int /*mode*/) { return no_dlopen_family(); }
void* dlgraft_dlsym(void* /*handle*/, const char* /*name*/) { return no_dlopen_family(); }
void* dlgraft_dlvsym(void* /*handle*/, const char* /*name*/, const char* /*version*/) { return no_dlopen_family(); }

int dlgraft_dlclose(void* /*handle*/) {
  no_dlopen_family();
  return -1;
}

char* dlgraft_dlerror() {
  static char reason[] = "glibc's dlopen family is unsupported in a Windows host; use dlgraft_load_library";
  const bool has_error = has_dl_error.get() != 0;
  has_dl_error.set(false);
  return has_error ? reason : nullptr;
}
