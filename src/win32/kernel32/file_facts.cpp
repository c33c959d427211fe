#include "win32/kernel32/file_facts.h"

#include "os/descriptor.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/file_information.h"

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

// ntdll's class for one of GetFileInformationByHandleEx and SetFileInformationByHandle. Each listing has two numbers,
// of which the second starts it afresh.
nt::FileClass native_class(DWORD number) {
  using enum nt::FileClass;
  constexpr nt::FileClass classes[] = {basic,
                                       standard,
                                       name,
                                       rename,
                                       disposition,
                                       allocation,
                                       end_of_file,
                                       none,
                                       none,
                                       attribute_tag,
                                       id_both_listing,
                                       id_both_listing,
                                       none,
                                       none,
                                       full_listing,
                                       full_listing,
                                       none,
                                       alignment,
                                       id,
                                       id_extended_listing,
                                       id_extended_listing,
                                       disposition_ex,
                                       rename_ex,
                                       none,
                                       normalized_name};
  return number < std::size(classes) ? classes[number] : none;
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

std::optional<os::FileDetails> details_of_name(const std::optional<std::string>& host_path) {
  if (!host_path) return std::nullopt;
  const auto own = os::details_of_name(host_path->c_str());
  if (!own) {
    set_path_error(own.error().system_error, *host_path);
    return std::nullopt;
  }
  auto target = own->is_link ? os::details_of(host_path->c_str()) : own;
  if (!target) return *own;
  target->is_link = own->is_link;
  target->id = own->id;
  return *target;
}

std::optional<FileFacts> facts_of_name(const std::optional<std::string>& host_path) {
  const auto details = details_of_name(host_path);
  return details ? std::optional(facts_from(*details)) : std::nullopt;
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

bool set_read_only(const FileObject& file, bool read_only) {
  return set_read_only_on_host(os::path_through_descriptor(file.file()), read_only);
}

std::optional<os::FileDetails> details_of_handle(HANDLE handle) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return std::nullopt;
  const auto details = os::details_of(file->file());
  if (!details) return failure(details.error());
  return details->is_link ? details_of_name(file->current_path()) : *details;
}

bool set_times(const FileObject& file, int64_t accessed, int64_t modified) {
  const auto wanted = [](int64_t ticks) {
    return ticks > 0 ? std::optional(timestamp_of(FILETIME::of(ticks))) : std::nullopt;
  };
  return succeeded(
      os::set_file_times(os::path_through_descriptor(file.file()).c_str(), wanted(accessed), wanted(modified)));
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

WIN32_EXPORT(kernel32, BOOL, GetFileInformationByHandleEx, (HANDLE handle, DWORD number, void* buffer, DWORD size)) {
  using enum nt::FileClass;
  const nt::FileClass wanted = native_class(number);
  if (wanted == id_both_listing || wanted == full_listing || wanted == id_extended_listing) {
    const bool restart = native_class(number - 1) == wanted;
    return nt::succeeded_with(nt::list_folder(handle, nullptr, {buffer, size}, {wanted, restart}));
  }
  return nt::succeeded_with(nt::query_file(handle, nullptr, buffer, size, wanted));
}

WIN32_EXPORT(kernel32, BOOL, SetFileInformationByHandle,
             (HANDLE handle, DWORD number, const void* buffer, DWORD size)) {
  return nt::succeeded_with(nt::change_file(handle, buffer, size, native_class(number), true));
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
