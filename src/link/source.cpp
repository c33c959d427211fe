#include "link/source.h"

#include <cerrno>

#include "elf/format.h"
#include "os/error.h"

namespace dlgraft::link {

Result<Source> Source::open(std::string_view name) {
  const arena::String path(name);
  auto file = os::File::open(path.c_str());
  if (file) [[likely]]
    return from_file(std::move(*file), path);
  if (file.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND) {
    if (const auto target = os::link_target(path.c_str())) {
      return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, "it is a dangling symbolic link: ", Untrusted{*target},
                  " does not exist")
          .phrased(cannot_open(ENOENT));
    }
  }
  return open_error(file.error().system_error);
}

Error Source::open_error(int error_number) {
  return os::system_error(error_number, "cannot open").phrased(cannot_open(error_number));
}

std::string Source::cannot_open(int error_number) {
  return os::system_error(error_number, "cannot open shared object file").message;
}

Error Source::folder_error() {
  return bad_image("it is a folder (a directory), not a library").phrased("cannot read file data: Is a directory");
}

[[gnu::always_inline]] inline std::span<std::byte> Source::make_room_for_head() {
  constexpr uint64_t head_size = sizeof(elf::Header) + 13 * sizeof(elf::ProgramHeader);
  head_buffer_ = arena::Buffer(head_size);
  return {head_buffer_.data(), std::min(size_, head_size)};
}

Result<Source> Source::from_file(os::File file, std::string_view name, FileOffset start, uint64_t size) {
  Source source;
  DLGRAFT_TRY_ASSIGN(const os::FileInfo&& info, file.info());
  if (info.kind == os::FileKind::directory) return folder_error();
  if (info.kind != os::FileKind::regular) return bad_image("it is a device, a pipe or a socket, not a regular file");
  if (!fits(start.value, size, info.size)) return truncated(info.size, std::max(start.value + size, size));
  source.name_ = name;
  source.file_ = std::move(file);
  source.stamp_ = FileStamp::of(info, start);
  source.size_ = size != 0 ? size : info.size - start.value;
  const std::span head = source.make_room_for_head();
  DLGRAFT_TRY_ASSIGN(const size_t count, source.file_.read_at(start, head));
  if (count < head.size()) source.size_ = count;
  source.head_ = {head.data(), count};
  return source;
}

Source Source::from_memory(Bytes bytes, std::string_view name) {
  Source source;
  source.name_ = name;
  source.head_ = bytes;
  source.size_ = bytes.size();
  return source;
}

Result<Source> Source::from_part(std::unique_ptr<Part> part, std::string_view name, const FileStamp& stamp,
                                 uint64_t size, bool is_in_place) {
  const Source& whole = part->whole();
  Source source;
  source.name_ = name;
  source.part_ = std::move(part);
  source.stamp_ = stamp;
  source.size_ = size;
  if (is_in_place && !whole.file_) {
    source.head_ = *whole.head_.slice(stamp.key.offset.value, size);
    return source;
  }
  if (is_in_place) source.file_ = os::File::borrow(whole.file_.descriptor());
  const std::span head = source.make_room_for_head();
  DLGRAFT_TRY(source.part_->unpack(head));
  source.head_ = {head.data(), head.size()};
  return source;
}

Result<void> Source::verify() const {
  if (part_) DLGRAFT_TRY(part_->contents());
  return {};
}

[[gnu::noinline]] Result<void> Source::read_unpacked(FileOffset offset, std::span<std::byte> buffer) const {
  DLGRAFT_TRY_ASSIGN(const Bytes contents, part_->contents());
  std::memcpy(buffer.data(), contents.data() + offset.value, buffer.size());
  return {};
}

Result<void> Source::read(FileOffset offset, std::span<std::byte> buffer) const {
  if (buffer.empty()) return {};
  const uint64_t end = std::max(offset.value, offset.value + buffer.size());
  if (!fits(offset.value, buffer.size(), size_)) return truncated(size_, end);
  if (const auto at_hand = head().slice(offset.value, buffer.size())) {
    std::memcpy(buffer.data(), at_hand->data(), buffer.size());
    return {};
  }
  if (!file_) return read_unpacked(offset, buffer);
  DLGRAFT_TRY_ASSIGN(const size_t count, file_.read_at(start_in_file() + offset.value, buffer));
  if (count < buffer.size()) return truncated(offset.value + count, end);
  return {};
}

}  // namespace dlgraft::link
