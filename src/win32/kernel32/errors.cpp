#include "win32/kernel32/errors.h"

#include <cerrno>

namespace dlgraft::win32 {

ErrorCode error_from_errno(int error_number) {
  switch (error_number) {
    case ENOENT:
      return ERROR_FILE_NOT_FOUND;
    case ENOTDIR:
      return ERROR_PATH_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EISDIR:
      return ERROR_ACCESS_DENIED;
    case EROFS:
      return ERROR_WRITE_PROTECT;
    case EMFILE:
    case ENFILE:
      return ERROR_TOO_MANY_OPEN_FILES;
    case EBADF:
    case ENOTTY:
    case ESRCH:
      return ERROR_INVALID_HANDLE;
    case ENOMEM:
      return ERROR_NOT_ENOUGH_MEMORY;
    case EAGAIN:
    case ENOLCK:
      return ERROR_NO_SYSTEM_RESOURCES;
    case EEXIST:
      return ERROR_ALREADY_EXISTS;
    case EXDEV:
      return ERROR_NOT_SAME_DEVICE;
    case EINVAL:
    case EOVERFLOW:
      return ERROR_INVALID_PARAMETER;
    case ENOSPC:
    case EDQUOT:
      return ERROR_DISK_FULL;
    case EFBIG:
      return ERROR_FILE_TOO_LARGE;
    case ESPIPE:
      return ERROR_SEEK_ON_DEVICE;
    case EPIPE:
      return ERROR_NO_DATA;
    case ENOTEMPTY:
      return ERROR_DIR_NOT_EMPTY;
    case ENAMETOOLONG:
      return ERROR_FILENAME_EXCED_RANGE;
    case ELOOP:
      return ERROR_CANT_RESOLVE_FILENAME;
    case EBUSY:
    case ETXTBSY:
      return ERROR_SHARING_VIOLATION;
    case EMLINK:
      return ERROR_TOO_MANY_LINKS;
    case EFAULT:
      return ERROR_NOACCESS;
    case EIO:
      return ERROR_IO_DEVICE;
    case ENOSYS:
    case ENOTSUP:
      return ERROR_NOT_SUPPORTED;
    default:
      return ERROR_GEN_FAILURE;
  }
}

}  // namespace dlgraft::win32
