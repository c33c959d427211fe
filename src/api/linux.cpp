// The functions of dlgraft.h and windows.h that a Windows host has in another form.
#include <dlgraft/windows.h>

#include "api/boundary.h"
#include "runtime/state.h"

using namespace dlgraft;

dlgraft_library* dlgraft_load_fd(int fd, uint64_t offset, uint64_t size, const char* name,
                                 const dlgraft_options* options, dlgraft_error** error) {
  const auto borrow = [&]() -> Result<os::File> {
    if (fd < 0) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the descriptor is negative");
    return os::File::borrow(fd);
  };
  return api::load_open_file(borrow, offset, size, api::DescriptorLabel(name, fd), options, error);
}

dlgraft_library* dlgraft_load_handle(void* /*handle*/, uint64_t offset, uint64_t size, const char* name,
                                     const dlgraft_options* options, dlgraft_error** error) {
  const auto borrow = []() -> Result<os::File> {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "only a Windows host has file handles; use dlgraft_load_fd");
  };
  return api::load_open_file(borrow, offset, size, name != nullptr ? name : "<handle>", options, error);
}

void dlgraft_add_static_tls(void* area, size_t size) {
  runtime::state.static_tls.add_area({static_cast<std::byte*>(area), size});
}
