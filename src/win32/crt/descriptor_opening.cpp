// _open and its relatives: from a path and the _O_ flags to a descriptor.
#include <array>
#include <atomic>
#include "win32/crt/descriptors.h"
#include "win32/crt/exports.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

constinit std::atomic<int> creation_mask{0};

Disposition disposition_for(int flags) {
  const bool truncate = (flags & open_flag::truncate) != 0;
  if ((flags & open_flag::create) == 0) return truncate ? Disposition::truncate_existing : Disposition::open_existing;
  if ((flags & open_flag::exclusive) != 0) return Disposition::create_new;
  return truncate ? Disposition::create_always : Disposition::open_always;
}

std::optional<OpenRequest> request_for(int flags, int sharing, int permissions) {
  constexpr int deny_all = 0x10, secure = 0x80;
  const int access = flags & open_flag::access_mask;
  if (access == open_flag::access_mask) return std::nullopt;
  OpenRequest request{
      .rights =
          access == open_flag::read_only ? may_read : may_write | (access == open_flag::read_write ? may_read : 0),
      .disposition = disposition_for(flags),
      .create_read_only = (flags & open_flag::create) != 0 && (permissions & ~creation_mask & owner_may_write) == 0,
      .delete_on_close = (flags & open_flag::temporary) != 0,
      .allow_folder = (flags & open_flag::any_folder) != 0};
  if (sharing == secure) {
    request.shared = access == open_flag::read_only ? may_read : 0;
  } else if (sharing >= deny_all && sharing <= deny_none && sharing % deny_all == 0) {
    request.shared = static_cast<FileRights>(sharing / deny_all - 1);  // nothing, reading, writing, both
  } else {
    return std::nullopt;
  }
  if (request.delete_on_close) {
    request.rights |= may_delete;
    request.shared |= may_delete;
  }
  return request;
}

// A new Unicode file gets a byte order mark. That of an existing one is skipped, and overrules the flags.
std::optional<Translation> settle_encoding(FileObject& file, Translation asked) {
  constexpr std::string_view utf8_mark = "\xef\xbb\xbf", utf16_mark = "\xff\xfe", big_endian_mark = "\xfe\xff";
  if (asked < Translation::utf16 || file.type() != FileType::disk) return asked;
  if (file.allows(may_write) && file.size() == 0) {
    if (file.write(std::as_bytes(std::span(asked == Translation::utf8 ? utf8_mark : utf16_mark)))) return asked;
    return failed_in_system(std::nullopt);
  }
  if (!file.allows(may_read)) return asked;
  std::array<char, 3> buffer;
  const std::string_view start(buffer.data(), file.read(std::as_writable_bytes(std::span(buffer))).value_or(0));
  if (start.starts_with(big_endian_mark)) return failed(Errno::invalid, std::nullopt);
  if (start == utf8_mark) return Translation::utf8;
  file.seek(start.starts_with(utf16_mark) ? 2 : 0, SeekOrigin::begin);
  return start.starts_with(utf16_mark) ? Translation::utf16 : asked;
}

template <typename Char>
int open_shared(const Char* path, int flags, int sharing, int permissions) {
  return path == nullptr ? rejected(-1) : open_descriptor(narrow(path), flags, sharing, permissions);
}

// Declared with "...", but an integer there is passed as a named one is.
template <typename Char>
int open_path(const Char* path, int flags, int permissions) {
  return open_shared(path, flags, deny_none, permissions);
}

template <typename Char>
int create_path(const Char* path, int permissions) {
  return open_path(path, open_flag::create | open_flag::truncate | open_flag::read_write, permissions);
}

// What the UCRT's headers turn _open and _sopen into.
template <typename Char>
Errno open_dispatch(const Char* path, int flags, int sharing, int permissions, int* number, int checked) {
  if (number == nullptr) return invalid_parameter();
  const bool bad_permissions = checked != 0 && (permissions & ~(owner_may_read | owner_may_write)) != 0;
  *number = bad_permissions ? rejected(-1) : open_shared(path, flags, sharing, permissions);
  return *number < 0 ? current_errno() : Errno::none;
}

template <typename Char>
Errno open_checked(int* number, const Char* path, int flags, int sharing, int permissions) {
  return open_dispatch(path, flags, sharing, permissions, number, 1);
}

}  // namespace

int open_descriptor(std::string_view path, int flags, int sharing, int permissions) {
  const std::optional<OpenRequest> request = request_for(flags, sharing, permissions);
  if (!request) return rejected(-1);
  auto file = FileObject::open(path, *request);
  if (!file) return failed_in_system(-1);
  const std::optional<Translation> translation = settle_encoding(*file, translation_for(flags));
  return translation ? add_file(std::move(file), *translation, (flags & open_flag::append) != 0) : -1;
}

CRT_EXPORT_PAIR(_open, _wopen, open_path);
CRT_EXPORT_PAIR(_sopen, _wsopen, open_shared);
CRT_EXPORT_PAIR(_sopen_s, _wsopen_s, open_checked);
CRT_EXPORT_PAIR(_sopen_dispatch, _wsopen_dispatch, open_dispatch);
CRT_EXPORT_PAIR(_creat, _wcreat, create_path);

WIN32_EXPORT(crt, int, _umask, (int mask)) { return creation_mask.exchange(mask & (owner_may_read | owner_may_write)); }

WIN32_EXPORT(crt, Errno, _umask_s, (int mask, int* previous)) {
  if (previous == nullptr || (mask & ~(owner_may_read | owner_may_write)) != 0) return invalid_parameter();
  return store_checked(previous, api__umask(mask));
}

}  // namespace dlgraft::win32::crt
