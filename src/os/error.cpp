#include "os/error.h"

#include <cerrno>

#include "platform/platform.h"

namespace dlgraft::os {
namespace {

dlgraft_status status_of(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
    case ENAMETOOLONG:
      return DLGRAFT_ERROR_FILE_NOT_FOUND;
    case EACCES:
    case EPERM:
      return DLGRAFT_ERROR_PERMISSION_DENIED;
    case ENOMEM:
      return DLGRAFT_ERROR_OUT_OF_MEMORY;
    default:
      return DLGRAFT_ERROR_SYSTEM;
  }
}

}  // namespace

Error system_error(int error_number, std::string_view action) {
  const char* description = platform::describe_errno(error_number);
  return {status_of(error_number), concat(action, ": ", description ? description : "unknown error"), error_number};
}

}  // namespace dlgraft::os
