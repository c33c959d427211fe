// The control codes of DeviceIoControl. Those that are known concern symbolic links and a file's identity.
#include <algorithm>

#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_requests.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

// The start of a REPARSE_DATA_BUFFER. The name to show and the name to follow are one text.
struct LinkHeader {
  DWORD tag;
  WORD size_of_rest, reserved;
  WORD followed_offset, followed_size, shown_offset, shown_size;
  DWORD is_relative;
};

std::optional<size_t> describe_link(const FileObject& file, std::span<std::byte> buffer) {
  const auto path = file.current_path();
  const auto target = path ? os::link_target(path->c_str()) : std::nullopt;
  if (!target) return failure(ERROR_NOT_A_REPARSE_POINT).nothing();
  const bool is_relative = !target->starts_with('/');
  std::u16string name = to_utf16(is_relative ? std::string(*target) : windows_path(*target));
  std::replace(name.begin(), name.end(), u'/', u'\\');
  const auto name_size = static_cast<WORD>(name.size() * sizeof(WCHAR));
  const size_t size = sizeof(LinkHeader) + name_size;
  if (buffer.size() < size) return failure(ERROR_INSUFFICIENT_BUFFER).nothing();
  const auto rest = static_cast<WORD>(size - offsetof(LinkHeader, followed_offset));
  const LinkHeader header{IO_REPARSE_TAG_SYMLINK, rest, 0, 0, name_size, 0, name_size, is_relative};
  std::memcpy(buffer.data(), &header, sizeof header);
  std::memcpy(buffer.data() + sizeof header, name.data(), name_size);
  return size;
}

// The link takes the place of the file or folder, which must be empty.
bool turn_into_link(const FileObject& file, Bytes request) {
  constexpr DWORD ERROR_INVALID_REPARSE_DATA = 4392;
  const auto header = request.read<LinkHeader>(0);
  if (!header) return failure(ERROR_INVALID_REPARSE_DATA);
  if (header->tag != IO_REPARSE_TAG_SYMLINK) return failure(ERROR_NOT_SUPPORTED);
  const auto name = request.slice(sizeof *header + header->followed_offset, header->followed_size)
                        .value_or(Bytes())
                        .as_array<WCHAR>();
  if (name.empty() || file.size() != 0U) return failure(ERROR_INVALID_REPARSE_DATA);
  std::string given = to_utf8({name.data(), name.size()});
  if (given.starts_with(R"(\??\)")) given[1] = '\\';
  const auto path = file.current_path();
  const auto target = path ? host_link_target(given) : std::nullopt;
  if (!target) return false;
  const auto details = os::details_of(file.file());
  const bool is_folder = details && details->kind == os::FileKind::directory;
  if (!is_folder && !(details && details->kind == os::FileKind::regular)) return failure(ERROR_INVALID_FUNCTION);
  return succeeded((is_folder ? os::remove_directory : os::remove_file)(path->c_str())) &&
         succeeded(os::make_symbolic_link(target->c_str(), path->c_str()));
}

// Go compares the files of a folder's listing properly only on a volume that has these.
std::optional<size_t> give_object_id(const FileObject& file, std::span<std::byte> buffer) {
  const auto info = file.file().info();
  if (!info) return failure(info.error()).nothing();
  const uint64_t id[8] = {info->id.device, info->id.inode};
  if (buffer.size() < sizeof id) return failure(ERROR_INSUFFICIENT_BUFFER).nothing();
  std::memcpy(buffer.data(), id, sizeof id);
  return sizeof id;
}

}  // namespace

std::optional<size_t> control_file(FileObject& file, DWORD code, Bytes input, std::span<std::byte> output) {
  constexpr DWORD FSCTL_GET_OBJECT_ID = 0x9009c, FSCTL_SET_REPARSE_POINT = 0x900a4, FSCTL_GET_REPARSE_POINT = 0x900a8,
                  FSCTL_CREATE_OR_GET_OBJECT_ID = 0x900c0;
  if (code == FSCTL_GET_OBJECT_ID || code == FSCTL_CREATE_OR_GET_OBJECT_ID) return give_object_id(file, output);
  if (code == FSCTL_SET_REPARSE_POINT) return nothing_moved(turn_into_link(file, input));
  return code == FSCTL_GET_REPARSE_POINT ? describe_link(file, output) : failure(ERROR_INVALID_FUNCTION).nothing();
}

}  // namespace dlgraft::win32
