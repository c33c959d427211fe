#include "win32/kernel32/file_facts.h"

#include <algorithm>

#include "base/bytes.h"
#include "os/descriptor.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD INVALID_FILE_ATTRIBUTES = 0xffffffff;

bool set_read_only_on_host(const std::string& path, bool read_only) {
  const auto details = os::details_of(path.c_str());
  if (!details) {
    set_path_error(details.error().system_error, path);
    return false;
  }
  // On a folder the attribute forbids nothing.
  if (details->kind == os::FileKind::directory || read_only == forbids_writing(details->permissions)) return true;
  return succeeded(
      os::set_permissions(path.c_str(), read_only ? details->permissions & ~0222U : details->permissions | 0200));
}

std::optional<os::FileDetails> details_of_handle(HANDLE handle) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return std::nullopt;
  const auto details = os::details_of(file->file());
  if (!details) return failure(details.error());
  return *details;
}

// Zero and the negative values leave a time as it is.
bool set_times(const FileObject& file, int64_t accessed, int64_t modified) {
  const auto wanted = [](int64_t ticks) {
    return ticks > 0 ? std::optional(timestamp_of(FILETIME::of(ticks))) : std::nullopt;
  };
  return succeeded(
      os::set_file_times(os::path_through_descriptor(file.file()).c_str(), wanted(accessed), wanted(modified)));
}

template <typename Char>
DWORD get_attributes(const Char* path) {
  const auto facts = facts_of_name(host_path(narrow(path)));
  return facts ? facts->attributes : INVALID_FILE_ATTRIBUTES;
}

template <typename Char>
BOOL get_facts(const Char* path, int level, FileFacts* facts) {
  if (level != 0) return failure(ERROR_INVALID_PARAMETER);
  const auto found = facts_of_name(host_path(narrow(path)));
  if (found) *facts = *found;
  return found.has_value();
}

template <typename Char>
BOOL set_attributes(const Char* path, DWORD attributes) {
  return set_read_only(narrow(path), (attributes & FILE_ATTRIBUTE_READONLY) != 0);
}

template <typename Char>
DWORD get_final_path(HANDLE handle, Char* buffer, DWORD capacity, DWORD flags) {
  constexpr DWORD VOLUME_NAME_DOS = 0, VOLUME_NAME_NONE = 4, FILE_NAME_OPENED = 8;
  const auto file = object_of<FileObject>(handle);
  const auto path = file ? file->current_path() : std::nullopt;
  if (!path) return 0;
  const DWORD volume = flags & ~FILE_NAME_OPENED;
  if (volume != VOLUME_NAME_DOS && volume != VOLUME_NAME_NONE) return failure(ERROR_PATH_NOT_FOUND);
  const std::string full = windows_path(*path);
  return copy_or_measure(volume == VOLUME_NAME_DOS ? R"(\\?\)" + full : full.substr(2), buffer, capacity);
}

struct InformationByHandle {
  DWORD attributes;
  FILETIME created, accessed, modified;
  DWORD volume, size_high, size_low, link_count, index_high, index_low;
};

// The classes of GetFileInformationByHandleEx and SetFileInformationByHandle, and their structures.
enum class InformationClass : uint32_t {
  basic = 0,
  standard = 1,
  name = 2,
  rename = 3,
  disposition = 4,
  allocation = 5,
  end_of_file = 6,
  attribute_tag = 9,
  id = 18,
  disposition_ex = 21,
  rename_ex = 22,
};

struct BasicInformation {
  int64_t created, accessed, modified, changed;
  DWORD attributes;
};

struct StandardInformation {
  uint64_t allocated_size, size;
  DWORD link_count;
  BOOLEAN delete_pending, is_folder;
};

struct RenameInformation {
  BYTE flags;  // the lowest bit allows replacing
  HANDLE folder;
  DWORD name_bytes;
  WCHAR name[1];
};

template <typename Information>
BOOL give(const Information& information, void* buffer, DWORD size) {
  if (size < sizeof information) return failure(ERROR_BAD_LENGTH);
  std::memcpy(buffer, &information, sizeof information);
  return TRUE;
}

BOOL give_name(const FileObject& file, std::byte* buffer, DWORD size) {
  const auto path = file.current_path();
  if (!path) return FALSE;
  const std::u16string name = to_utf16(windows_path(*path).substr(2));
  const auto name_bytes = static_cast<DWORD>(name.size() * sizeof(WCHAR));
  if (!give(name_bytes, buffer, size)) return FALSE;
  const size_t room = size - sizeof name_bytes;
  std::memcpy(buffer + sizeof name_bytes, name.data(), std::min<size_t>(name_bytes, room));
  return name_bytes <= room ? TRUE : failure(ERROR_MORE_DATA, FALSE);
}

}  // namespace

FileFacts facts_from(const os::FileDetails& details) {
  const bool is_folder = details.kind == os::FileKind::directory;
  const uint64_t size = is_folder ? 0 : details.size;
  const DWORD of_file = FILE_ATTRIBUTE_ARCHIVE | (forbids_writing(details.permissions) ? FILE_ATTRIBUTE_READONLY : 0);
  return {(is_folder ? FILE_ATTRIBUTE_DIRECTORY : of_file) | (details.is_link ? FILE_ATTRIBUTE_REPARSE_POINT : 0),
          file_time_of(details.created),
          file_time_of(details.accessed),
          file_time_of(details.modified),
          high_half(size),
          static_cast<DWORD>(size)};
}

std::optional<FileFacts> facts_of_name(const std::optional<std::string>& host_path) {
  if (!host_path) return std::nullopt;
  const auto own = os::details_of_name(host_path->c_str());
  if (!own) {
    set_path_error(own.error().system_error, *host_path);
    return std::nullopt;
  }
  auto target = own->is_link ? os::details_of(host_path->c_str()) : own;
  if (target) target->is_link = own->is_link;
  return facts_from(target ? *target : *own);
}

std::optional<os::FileDetails> details_at(std::string_view path) {
  const auto on_host = host_path(path);
  if (!on_host) return std::nullopt;
  const auto details = os::details_of(on_host->c_str());
  if (details) return *details;
  set_path_error(details.error().system_error, *on_host);
  return std::nullopt;
}

bool set_read_only(std::string_view path, bool read_only) {
  const auto on_host = host_path(path);
  return on_host && set_read_only_on_host(*on_host, read_only);
}

WIN32_EXPORT_A_AND_W(kernel32, GetFileAttributes, get_attributes);
WIN32_EXPORT_A_AND_W(kernel32, GetFileAttributesEx, get_facts);
WIN32_EXPORT_A_AND_W(kernel32, SetFileAttributes, set_attributes);
WIN32_EXPORT_A_AND_W(kernel32, GetFinalPathNameByHandle, get_final_path);

WIN32_EXPORT(kernel32, BOOL, GetFileInformationByHandle, (HANDLE handle, InformationByHandle* information)) {
  const auto details = details_of_handle(handle);
  if (!details) return FALSE;
  const FileFacts facts = facts_from(*details);
  *information = {facts.attributes,
                  facts.created,
                  facts.accessed,
                  facts.modified,
                  static_cast<DWORD>(details->id.device),
                  facts.size_high,
                  facts.size_low,
                  details->kind == os::FileKind::directory ? 1 : details->link_count,
                  high_half(details->id.inode),
                  static_cast<DWORD>(details->id.inode)};
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, GetFileInformationByHandleEx,
             (HANDLE handle, InformationClass wanted, std::byte* buffer, DWORD size)) {
  const auto file = object_of<FileObject>(handle);
  const auto details = details_of_handle(handle);
  if (!file || !details) return FALSE;
  const FileFacts facts = facts_from(*details);
  const bool is_folder = details->kind == os::FileKind::directory;
  switch (wanted) {
    case InformationClass::basic:
      return give(BasicInformation{facts.created.ticks(), facts.accessed.ticks(), facts.modified.ticks(),
                                   file_time_of(details->changed).ticks(), facts.attributes},
                  buffer, size);
    case InformationClass::standard:
      return give(StandardInformation{details->allocated_size, facts.size(), is_folder ? 1 : details->link_count,
                                      details->link_count == 0, is_folder},
                  buffer, size);
    case InformationClass::name:
      return give_name(*file, buffer, size);
    case InformationClass::attribute_tag:
      return give(std::array<DWORD, 2>{facts.attributes, facts.reparse_tag()}, buffer, size);
    case InformationClass::id:
      return give(std::array<uint64_t, 3>{details->id.device, details->id.inode, 0}, buffer, size);
    default:
      return failure(ERROR_INVALID_PARAMETER);
  }
}

WIN32_EXPORT(kernel32, BOOL, SetFileInformationByHandle,
             (HANDLE handle, InformationClass given, const void* buffer, DWORD size)) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return FALSE;
  const Bytes bytes(buffer, size);
  switch (given) {
    case InformationClass::basic:
      if (const auto basic = bytes.read<BasicInformation>(0)) {
        return set_times(*file, basic->accessed, basic->modified) &&
               (basic->attributes == 0 || set_read_only_on_host(os::path_through_descriptor(file->file()),
                                                                basic->attributes & FILE_ATTRIBUTE_READONLY));
      }
      break;
    case InformationClass::rename:
    case InformationClass::rename_ex:
      if (const auto rename = bytes.read<RenameInformation>(0)) {
        if (rename->folder != nullptr) return failure(ERROR_NOT_SUPPORTED);
        if (!file->allows(may_delete)) return failure(ERROR_ACCESS_DENIED);
        const auto name = bytes.array<WCHAR>(offsetof(RenameInformation, name), rename->name_bytes / sizeof(WCHAR));
        if (!name) break;
        const auto from = file->current_path();
        const auto to = host_path(std::u16string_view(name->data(), name->size()));
        return from && to && succeeded(os::rename_file(from->c_str(), to->c_str(), rename->flags & 1));
      }
      break;
    case InformationClass::disposition:
      if (const auto doomed = bytes.read<BOOLEAN>(0)) return file->set_disposition(*doomed != 0);
      break;
    case InformationClass::disposition_ex:
      if (const auto flags = bytes.read<DWORD>(0)) return file->set_disposition(*flags);
      break;
    case InformationClass::allocation:
    case InformationClass::end_of_file:
      if (const auto end = bytes.read<uint64_t>(0)) {
        // The host allocates as the file is written, so only an allocation that cuts the file shows.
        return file->resize(given == InformationClass::allocation ? std::min(*end, file->size().value_or(0)) : *end);
      }
      break;
    default:
      return failure(ERROR_INVALID_PARAMETER);
  }
  return failure(ERROR_BAD_LENGTH);
}

WIN32_EXPORT(kernel32, BOOL, GetFileTime, (HANDLE handle, FILETIME* created, FILETIME* accessed, FILETIME* modified)) {
  const auto details = details_of_handle(handle);
  if (!details) return FALSE;
  store_if_wanted(created, file_time_of(details->created));
  store_if_wanted(accessed, file_time_of(details->accessed));
  store_if_wanted(modified, file_time_of(details->modified));
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetFileTime,
             (HANDLE handle, const FILETIME* created, const FILETIME* accessed, const FILETIME* modified)) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return FALSE;
  // The host cannot set the time of creation.
  if (created != nullptr && accessed == nullptr && modified == nullptr) return failure(ERROR_NOT_SUPPORTED);
  return set_times(*file, accessed ? accessed->ticks() : 0, modified ? modified->ticks() : 0);
}

}  // namespace dlgraft::win32
