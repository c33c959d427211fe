#include "win32/ntdll/file_information.h"

#include <array>

#include "base/bytes.h"
#include "os/descriptor.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32::nt {
namespace {

struct BasicInformation {
  int64_t created, accessed, modified, changed;
  DWORD attributes, padding;
};

struct StandardInformation {
  uint64_t allocated_size, size;
  DWORD link_count;
  BOOLEAN delete_pending, is_folder;
  WORD padding;
};

struct NetworkOpenInformation {
  int64_t created, accessed, modified, changed;
  uint64_t allocated_size, size;
  DWORD attributes, padding;
};

struct NewName {
  BYTE flags;
  HANDLE folder;
  DWORD name_bytes;
  WCHAR name[1];
};

bool add_details(Reply& reply, const os::FileDetails& details, FileClass wanted) {
  const FileFacts facts = facts_from(details);
  const bool is_folder = details.kind == os::FileKind::directory;
  const int64_t created = facts.created.ticks(), accessed = facts.accessed.ticks(), modified = facts.modified.ticks(),
                changed = file_time_of(details.changed).ticks();
  switch (wanted) {
    case FileClass::basic:
      return reply.add(BasicInformation{created, accessed, modified, changed, facts.attributes, 0});
    case FileClass::standard:
      return reply.add(StandardInformation{details.allocated_size, facts.size(), is_folder ? 1 : details.link_count,
                                           details.link_count == 0, is_folder, 0});
    case FileClass::network_open:
      return reply.add(NetworkOpenInformation{created, accessed, modified, changed, details.allocated_size,
                                              facts.size(), facts.attributes, 0});
    case FileClass::internal:
      return reply.add(details.id.inode);
    case FileClass::attribute_tag:
      return reply.add(std::array{facts.attributes, facts.reparse_tag()});
    case FileClass::id:
      return reply.add(std::array<uint64_t, 3>{details.id.device, details.id.inode, 0});
    default:
      return failure(STATUS_INVALID_INFO_CLASS);
  }
}

bool add_information(Reply& reply, FileObject& file, const os::FileDetails& details, FileClass wanted) {
  constexpr DWORD generic_read = 0x120089, generic_write = 0x120116, delete_right = 0x10000, synchronous = 0x20;
  switch (wanted) {
    case FileClass::extended_attributes:
    case FileClass::alignment:
      return reply.add(DWORD{0});
    case FileClass::access:
      return reply.add((file.allows(may_read) ? generic_read : 0) | (file.allows(may_write) ? generic_write : 0) |
                       (file.allows(may_delete) ? delete_right : 0));
    case FileClass::position:
      return reply.add(file.seek(0, SeekOrigin::current).value_or(0));
    case FileClass::mode:
      return reply.add(file.is_overlapped() ? 0 : synchronous);
    case FileClass::name:
    case FileClass::normalized_name: {
      const auto path = file.current_path();
      const std::u16string name = path ? to_utf16(windows_path(*path).substr(2)) : u"";
      return path && reply.add(static_cast<DWORD>(name.size() * sizeof(WCHAR))) && reply.add_text(name);
    }
    case FileClass::all: {
      using enum FileClass;
      constexpr FileClass parts[] = {basic, standard,  internal, extended_attributes, access, position,
                                     mode,  alignment, name};
      return std::ranges::all_of(parts, [&](FileClass part) { return add_information(reply, file, details, part); });
    }
    default:
      return add_details(reply, details, wanted);
  }
}

bool give_new_name(const FileObject& file, Bytes bytes, FileClass given, bool takes_windows_path) {
  const auto request = bytes.read<NewName>(0);
  if (!request) return failure(ERROR_BAD_LENGTH);
  const auto units = bytes.slice(offsetof(NewName, name), request->name_bytes).value_or(Bytes()).as_array<WCHAR>();
  if (units.empty()) return failure(ERROR_INVALID_PARAMETER);
  const std::u16string_view name(units.data(), units.size());
  const auto from = file.current_path();
  if (!from) return false;
  std::optional<std::string> to = to_utf8(name);
  if (request->folder != nullptr || (!takes_windows_path && name.starts_with('\\'))) {
    to = path_named(request->folder, name);
  } else if (!takes_windows_path) {
    to = windows_path(join_path(directory_of(*from), *to));
  }
  if (!to) return false;
  const bool replace = request->flags & 1, as_posix_does = given == FileClass::rename_ex && (request->flags & 2);
  if (given == FileClass::link) return link_host_file(*from, *to, replace);
  if (!file.allows(may_delete)) return failure(ERROR_ACCESS_DENIED);
  return rename_host_file(*from, *to, !replace ? Replace::never : as_posix_does ? Replace::always : Replace::if_unused);
}

bool set_disposition(FileObject& file, DWORD flags) {
  if (file.set_disposition(flags)) return true;
  return last_error() == ERROR_ACCESS_DENIED && file.allows(may_delete) ? failure(STATUS_CANNOT_DELETE) : false;
}

bool apply_change(FileObject& file, Bytes bytes, FileClass given, bool takes_windows_path) {
  const auto number = bytes.read<int64_t>(0);
  switch (given) {
    case FileClass::basic:
      if (const auto basic = bytes.read<BasicInformation>(0)) {
        return set_times(file, basic->accessed, basic->modified) &&
               (basic->attributes == 0 || set_read_only(file, basic->attributes & FILE_ATTRIBUTE_READONLY));
      }
      break;
    case FileClass::rename:
    case FileClass::rename_ex:
    case FileClass::link:
      return give_new_name(file, bytes, given, takes_windows_path);
    case FileClass::disposition:
      if (const auto doomed = bytes.read<BOOLEAN>(0)) return set_disposition(file, *doomed != 0);
      break;
    case FileClass::disposition_ex:
      if (const auto flags = bytes.read<DWORD>(0)) return set_disposition(file, *flags);
      break;
    case FileClass::position:
      if (!number) break;
      return *number < 0 ? failure(ERROR_INVALID_PARAMETER) : file.seek(*number, SeekOrigin::begin).has_value();
    case FileClass::allocation:
    case FileClass::end_of_file:
      if (const auto end = bytes.read<uint64_t>(0)) {
        // The host allocates as the file is written, so only an allocation that cuts the file shows.
        return file.resize(given == FileClass::allocation ? std::min(*end, file.size().value_or(0)) : *end);
      }
      break;
    default:
      return failure(STATUS_INVALID_INFO_CLASS);
  }
  return failure(ERROR_BAD_LENGTH);
}

template <FileClass wanted, size_t size>
NTSTATUS query_by_name(const ObjectAttributes* object, void* buffer) {
  return status_after([&] {
    const auto path = path_named(object->folder, object->name->view());
    const auto details = path ? details_of_name(host_path(*path)) : std::nullopt;
    Reply reply(buffer, size);
    return details && add_details(reply, *details, wanted);
  });
}

}  // namespace

bool Reply::add_bytes(std::span<const std::byte> bytes) {
  if (bytes.size() > left()) return failure(ERROR_BAD_LENGTH);
  std::ranges::copy(bytes, end());
  used_ += bytes.size();
  return true;
}

bool Reply::add_text(std::u16string_view text) {
  const size_t count = std::min(text.size(), left() / sizeof(WCHAR));
  add_bytes(std::as_bytes(std::span(text).first(count)));
  return count == text.size() || failure(ERROR_MORE_DATA, false);
}

NTSTATUS Reply::report(Outcome* outcome, FunctionRef<bool()> fill) const {
  const NTSTATUS status = status_after(fill);
  store_if_wanted(outcome, {status, used_});
  return status;
}

NTSTATUS query_file(HANDLE handle, Outcome* outcome, void* buffer, ULONG size, FileClass wanted) {
  Reply reply(buffer, size);
  return reply.report(outcome, [&] {
    const auto file = object_of<FileObject>(handle);
    const auto details = details_of_handle(handle);
    return file && details && add_information(reply, *file, *details, wanted);
  });
}

NTSTATUS change_file(HANDLE handle, const void* buffer, ULONG size, FileClass given, bool takes_windows_path) {
  return status_after([&] {
    const auto file = object_of<FileObject>(handle);
    return file && apply_change(*file, Bytes(buffer, size), given, takes_windows_path);
  });
}

WIN32_EXPORT_AS(kernel32, NtQueryInformationFile, query_file);
WIN32_EXPORT_AS(kernel32, NtQueryAttributesFile, query_by_name<FileClass::basic, sizeof(BasicInformation)>);
WIN32_EXPORT_AS(kernel32, NtQueryFullAttributesFile,
                query_by_name<FileClass::network_open, sizeof(NetworkOpenInformation)>);

WIN32_EXPORT(kernel32, NTSTATUS, NtSetInformationFile,
             (HANDLE handle, Outcome* outcome, const void* buffer, ULONG size, FileClass given)) {
  *outcome = {change_file(handle, buffer, size, given, false), 0};
  return outcome->status;
}

}  // namespace dlgraft::win32::nt
