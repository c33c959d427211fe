#include "win32/kernel32/file_object.h"

#include <cerrno>
#include <cstdio>

#include "os/descriptor.h"
#include "os/file_system.h"
#include "win32/kernel32/errors.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/paths.h"

namespace dlgraft::win32 {
namespace {

FileType type_of(const os::File& file, os::FileKind kind) {
  if (kind != os::FileKind::other) return FileType::disk;
  switch (os::stream_kind(file)) {
    case os::StreamKind::pipe:
      return FileType::pipe;
    case os::StreamKind::character_device:
      return FileType::character;
    default:
      return FileType::disk;
  }
}

bool truncates(Disposition disposition) {
  return disposition == Disposition::create_always || disposition == Disposition::truncate_existing;
}

// It does not truncate, which has to wait until the sharing modes are known to agree.
Result<os::File> open_on_host(const char* path, const OpenRequest& request, bool& existed) {
  os::OpenMode mode{.read = (request.rights & may_read) != 0,
                    .write = (request.rights & may_write) != 0 || truncates(request.disposition),
                    .append = request.append,
                    .synchronous = request.write_through,
                    .permissions = request.create_read_only ? 0444U : 0666U};
  existed = false;
  if (request.disposition != Disposition::open_existing && request.disposition != Disposition::truncate_existing) {
    mode.create = true;
    auto created = os::open_file(path, mode);
    if (created || created.error().system_error != EEXIST || request.disposition == Disposition::create_new) {
      return created;
    }
    mode.create = false;
  }
  existed = true;
  if (request.link_itself && os::link_target(path)) return os::open_file(path, {.link_itself = true});
  auto opened = os::open_file(path, mode);
  if (!opened && opened.error().system_error == EISDIR) return os::open_file(path, {.read = true});
  return opened;
}

}  // namespace

FileObject::FileObject(os::File file, FileType type, const OpenRequest& request)
    : file_(std::move(file)), type_(type), request_(request) {}

FileObject::~FileObject() {
  if (shared_) shared_->leave(file_);
}

std::shared_ptr<FileObject> FileObject::open(std::string_view path, const OpenRequest& request) {
  const auto on_host = host_path(path);
  if (!on_host) return nullptr;
  bool existed = false;
  auto file = open_on_host(on_host->c_str(), request, existed);
  if (!file) {
    if (file.error().system_error == EEXIST) return failure(ERROR_FILE_EXISTS);
    set_path_error(file.error().system_error, *on_host);
    return nullptr;
  }
  const auto info = file->info();
  if (!info) return failure(info.error());
  const bool is_regular = info->kind == os::FileKind::regular;
  const bool truncate = existed && truncates(request.disposition);
  if (info->kind == os::FileKind::directory && (!request.allow_folder || truncate)) return failure(ERROR_ACCESS_DENIED);
  // The read-only attribute binds root too.
  const bool changes_it = (request.rights & may_write) || truncate || request.delete_on_close;
  if (is_regular && existed && changes_it && forbids_writing(info->permissions)) return failure(ERROR_ACCESS_DENIED);

  const FileType type = type_of(*file, info->kind);
  auto object = std::make_shared<FileObject>(std::move(*file), type, request);
  if (type == FileType::disk) {
    if (request.delete_on_close) object->request_.rights |= may_delete;
    object->shared_ = SharedFile::of(info->id);
    if (!object->shared_->join(object->file_, object->request_.rights | (truncate ? may_write : 0), request.shared)) {
      return failure(ERROR_SHARING_VIOLATION);
    }
    if (truncate && is_regular && !succeeded(os::resize(object->file_, 0))) return nullptr;
    if (request.delete_on_close) object->shared_->delete_when_unused(object->current_path().value_or(*on_host));
  }
  const bool might_have_created =
      request.disposition == Disposition::create_always || request.disposition == Disposition::open_always;
  set_last_error(existed && might_have_created && is_regular ? ERROR_ALREADY_EXISTS : ERROR_SUCCESS);
  return object;
}

std::shared_ptr<FileObject> FileObject::around(os::File file, FileRights rights) {
  const auto info = file.info();
  if (!info) return failure(info.error());
  const FileType type = type_of(file, info->kind);
  auto object = std::make_shared<FileObject>(std::move(file), type, OpenRequest{.rights = rights});
  if (type == FileType::disk) object->shared_ = SharedFile::of(info->id);
  return object;
}

std::optional<std::array<std::shared_ptr<FileObject>, 2>> FileObject::open_pipe() {
  auto ends = os::open_pipe();
  if (!ends) return failure(ends.error());
  return std::array{around(std::move((*ends)[0]), may_read), around(std::move((*ends)[1]), may_write)};
}

bool FileObject::announce_to(std::function<void(Completion)> listener) {
  const os::Locked locked(wait_mutex);
  if (!is_overlapped() || has_listener_) return failure(ERROR_INVALID_PARAMETER);
  listener_ = std::move(listener);
  return has_listener_ = true;
}

void FileObject::announce(Completion request) const {
  if (has_listener_ && !is_silent_) listener_(request);
}

bool FileObject::may_touch(size_t size, std::optional<uint64_t> offset, bool writing) const {
  if (!allows(writing ? may_write : may_read)) return failure(ERROR_ACCESS_DENIED);
  if (!shared_ || !shared_->has_locks() || size == 0) return true;
  if (!offset) {
    const auto position = os::seek(file_, 0, writing && request_.append ? SEEK_END : SEEK_CUR);
    if (!position) return failure(position.error());
    offset = *position;
  }
  return shared_->locks_allow(file_, {*offset, *offset + size}, writing) || failure(ERROR_LOCK_VIOLATION, false);
}

std::optional<size_t> FileObject::read(std::span<std::byte> buffer, std::optional<uint64_t> offset) {
  if (type_ != FileType::disk) offset.reset();
  if (!may_touch(buffer.size(), offset, false)) return std::nullopt;
  // The host moves less than 2 GiB in a call.
  constexpr size_t step = size_t{1} << 30;
  size_t done = 0;
  for (bool more = true; more;) {
    const auto part = buffer.subspan(done, std::min(step, buffer.size() - done));
    const auto count = os::read_some(file_, part, offset ? std::optional(*offset + done) : std::nullopt);
    if (!count) return failure(count.error()).nothing();
    done += *count;
    more = *count == step;
  }
  if (offset && !is_overlapped() && !seek(static_cast<int64_t>(*offset + done), SeekOrigin::begin)) return std::nullopt;
  return done;
}

bool FileObject::write(std::span<const std::byte> bytes, std::optional<uint64_t> offset) {
  if (type_ != FileType::disk || request_.append) offset.reset();
  if (!may_touch(bytes.size(), offset, true)) return false;
  if (type_ == FileType::pipe) return succeeded(os::write_to_pipe(file_, bytes));
  if (!succeeded(os::write_fully(file_, bytes, offset))) return false;
  return !offset || is_overlapped() || seek(static_cast<int64_t>(*offset + bytes.size()), SeekOrigin::begin);
}

std::optional<uint64_t> FileObject::seek(int64_t distance, SeekOrigin origin) {
  if (origin > SeekOrigin::end) return failure(ERROR_INVALID_PARAMETER).nothing();
  static_assert(SEEK_SET == 0 && SEEK_CUR == 1 && SEEK_END == 2);
  const auto position = os::seek(file_, distance, static_cast<int>(origin));
  if (position) return *position;
  if (distance < 0 && position.error().system_error == EINVAL) return failure(ERROR_NEGATIVE_SEEK).nothing();
  return failure(position.error()).nothing();
}

std::optional<uint64_t> FileObject::size() const {
  const auto info = file_.info();
  if (!info) return failure(info.error()).nothing();
  return info->kind == os::FileKind::directory ? 0 : info->size;
}

bool FileObject::resize(uint64_t size) {
  if (!allows(may_write)) return failure(ERROR_ACCESS_DENIED);
  return succeeded(os::resize(file_, size));
}

bool FileObject::flush() {
  if (!allows(may_write)) return failure(ERROR_ACCESS_DENIED);
  if (type_ == FileType::character) return failure(ERROR_INVALID_HANDLE);
  return type_ == FileType::pipe || succeeded(os::write_to_disk(file_));
}

bool FileObject::lock(ByteRange range, bool exclusive, bool wait) {
  if (!shared_) return failure(ERROR_INVALID_FUNCTION);
  if (!allows(may_read) && !allows(may_write)) return failure(ERROR_ACCESS_DENIED);
  if (range.end < range.start) return failure(ERROR_INVALID_LOCK_RANGE);
  // It polls, since the holder may be a handle of this process or another program.
  for (uint64_t pause_ns = 50'000;; pause_ns = std::min<uint64_t>(2 * pause_ns, 10'000'000)) {
    const ErrorCode outcome = shared_->try_lock(file_, range, exclusive);
    if (outcome == ERROR_SUCCESS) return true;
    if (outcome != ERROR_LOCK_VIOLATION || !wait) return failure(outcome);
    os::sleep_ns(pause_ns);
  }
}

bool FileObject::unlock(ByteRange range) {
  return shared_ ? shared_->unlock(file_, range) : failure(ERROR_INVALID_FUNCTION, false);
}

bool FileObject::set_disposition(DWORD flags) {
  constexpr DWORD to_be_deleted = 0x1, at_once = 0x2, even_if_read_only = 0x10;
  if (!shared_ || !allows(may_delete)) return failure(ERROR_ACCESS_DENIED);
  if (!(flags & to_be_deleted)) {
    shared_->delete_when_unused({});
    return true;
  }
  const auto path = current_path();
  const auto info = file_.info();
  if (!path || !succeeded(info)) return false;
  if (forbids_writing(info->permissions) && !(flags & even_if_read_only)) return failure(ERROR_ACCESS_DENIED);
  const bool is_folder = info->kind == os::FileKind::directory;
  if (flags & at_once) return succeeded((is_folder ? os::remove_directory : os::remove_file)(path->c_str()));
  if (is_folder) {
    const auto contents = os::list_directory(path->c_str());
    if (contents && !contents->empty()) return failure(ERROR_DIR_NOT_EMPTY);
  }
  shared_->delete_when_unused(*path);
  return true;
}

std::optional<std::string> FileObject::current_path() const {
  const auto path = os::link_target(os::path_through_descriptor(file_).c_str());
  if (!path || !path->starts_with('/')) return failure(ERROR_INVALID_FUNCTION);
  return std::string(*path);
}

}  // namespace dlgraft::win32
