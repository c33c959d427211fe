#include "win32/kernel32/volumes.h"

#include <algorithm>

#include "os/descriptor.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr std::string_view drive_root = R"(Z:\)";
constexpr std::string_view volume_name = R"(\\?\Volume{00000000-0000-0000-0000-00000000005a}\)";

// Null stands for the current folder.
template <typename Char>
std::optional<std::string> host_folder(const Char* path) {
  const std::string given = path != nullptr ? narrow(path) : ".";
  return host_path(given == volume_name ? drive_root : given);
}

std::optional<Volume> space_at(const std::optional<std::string>& folder) {
  constexpr DWORD keeps_case_and_unicode = 0x6, FILE_SUPPORTS_OBJECT_IDS = 0x10000, FILE_READ_ONLY_VOLUME = 0x80000,
                  FILE_SUPPORTS_HARD_LINKS = 0x400000;
  if (!folder) return std::nullopt;
  const auto space = os::volume_space(folder->c_str());
  if (space) {
    return Volume{*space, static_cast<DWORD>(os::file_info(folder->c_str()).value_or(os::FileInfo()).id.device),
                  keeps_case_and_unicode | FILE_SUPPORTS_OBJECT_IDS | FILE_SUPPORTS_HARD_LINKS |
                      (space->read_only ? FILE_READ_ONLY_VOLUME : 0)};
  }
  const ErrorCode error = error_from_errno(space.error().system_error);
  return failure(error == ERROR_FILE_NOT_FOUND ? ERROR_PATH_NOT_FOUND : error);
}

template <typename Char>
BOOL get_free_bytes(const Char* path, uint64_t* usable, uint64_t* total, uint64_t* free) {
  const auto space = space_at(host_folder(path));
  if (!space) return FALSE;
  store_if_wanted(usable, space->usable_blocks * space->block_size);
  store_if_wanted(total, space->total_blocks * space->block_size);
  store_if_wanted(free, space->free_blocks * space->block_size);
  return TRUE;
}

template <typename Char>
BOOL get_free_clusters(const Char* path, DWORD* sectors_per_cluster, DWORD* sector, DWORD* free, DWORD* total) {
  const auto space = space_at(host_folder(path));
  if (!space) return FALSE;
  const auto clamped = [](uint64_t count) { return static_cast<DWORD>(std::clamp<uint64_t>(count, 0, UINT32_MAX)); };
  store_if_wanted(sector, sector_size);
  store_if_wanted(sectors_per_cluster, clamped(space->block_size / sector_size));
  store_if_wanted(free, clamped(space->usable_blocks));
  store_if_wanted(total, clamped(space->total_blocks));
  return TRUE;
}

template <typename Char>
UINT get_drive_type(const Char* path) {
  constexpr UINT DRIVE_NO_ROOT_DIR = 1, DRIVE_FIXED = 3;
  return space_at(host_folder(path)) ? DRIVE_FIXED : DRIVE_NO_ROOT_DIR;
}

template <typename Char>
BOOL copy_whole(std::string_view text, Char* buffer, DWORD capacity, ErrorCode if_too_small) {
  return copy_and_update_size(text, buffer, &capacity, if_too_small);
}

// `place` is a path, or a handle.
template <typename Char, typename Place = const Char*>
BOOL get_volume_information(Place place, Char* label, DWORD label_capacity, DWORD* serial, DWORD* longest_name,
                            DWORD* flags, Char* system, DWORD system_capacity) {
  std::optional<Volume> volume;
  if constexpr (std::is_same_v<Place, HANDLE>) {
    volume = volume_of_handle(place);
  } else {
    volume = space_at(host_folder(place));
  }
  if (!volume) return FALSE;
  store_if_wanted(serial, volume->serial_number);
  store_if_wanted(longest_name, volume->longest_name);
  store_if_wanted(flags, volume->flags);
  return (label == nullptr || copy_whole("", label, label_capacity, ERROR_BAD_LENGTH)) &&
         (system == nullptr || copy_whole(file_system_name, system, system_capacity, ERROR_BAD_LENGTH));
}

template <typename Char>
BOOL get_volume_name(const Char* mount_point, Char* buffer, DWORD capacity) {
  const std::string given = narrow(mount_point);
  if (!given.ends_with('\\')) return failure(ERROR_INVALID_NAME);
  const auto folder = host_folder(mount_point);
  if (!space_at(folder)) return FALSE;
  if (*folder != "/") return failure(ERROR_NOT_A_REPARSE_POINT);
  return copy_whole(volume_name, buffer, capacity, ERROR_FILENAME_EXCED_RANGE);
}

template <typename Char>
BOOL get_mount_points(const Char* volume, Char* buffer, DWORD capacity, DWORD* needed) {
  const std::string given = narrow(volume);
  if (given != volume_name)
    return failure(given.size() == volume_name.size() ? ERROR_FILE_NOT_FOUND : ERROR_INVALID_NAME);
  store_if_wanted(needed, drive_root.size() + 2);
  return copy_whole(std::string(drive_root) + '\0', buffer, capacity, ERROR_MORE_DATA);
}

template <typename Char>
BOOL get_volume_path(const Char* path, Char* buffer, DWORD capacity) {
  return host_path(narrow(path)) && copy_whole(drive_root, buffer, capacity, ERROR_FILENAME_EXCED_RANGE);
}

template <typename Char>
DWORD get_drive_strings(DWORD capacity, Char* buffer) {
  return copy_or_measure(std::string(drive_root) + '\0', buffer, capacity);
}

class VolumeSearch final : public ObjectOfKind<ObjectKind::volume_search> {};

template <typename Char>
HANDLE find_first_volume(Char* buffer, DWORD capacity) {
  if (!copy_whole(volume_name, buffer, capacity, ERROR_FILENAME_EXCED_RANGE)) return invalid_handle();
  return open_handle(std::make_shared<VolumeSearch>());
}

BOOL find_next_volume(HANDLE search) {
  return failure(object_of<VolumeSearch>(search) ? ERROR_NO_MORE_FILES : ERROR_INVALID_HANDLE);
}

}  // namespace

std::optional<Volume> volume_of_handle(HANDLE handle) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return std::nullopt;
  if (file->type() != FileType::disk) return failure(ERROR_INVALID_FUNCTION);
  return space_at(os::path_through_descriptor(file->file()));
}

WIN32_EXPORT(kernel32, DWORD, GetLogicalDrives, ()) { return 1 << ('Z' - 'A'); }
WIN32_EXPORT_A_AND_W(kernel32, GetLogicalDriveStrings, get_drive_strings);
WIN32_EXPORT_A_AND_W(kernel32, GetDriveType, get_drive_type);
WIN32_EXPORT_A_AND_W(kernel32, GetDiskFreeSpace, get_free_clusters);
WIN32_EXPORT_A_AND_W(kernel32, GetDiskFreeSpaceEx, get_free_bytes);
WIN32_EXPORT_A_AND_W(kernel32, GetVolumeInformation, get_volume_information);
WIN32_EXPORT_AS(kernel32, GetVolumeInformationByHandleW, get_volume_information<WCHAR, HANDLE>);
WIN32_EXPORT_A_AND_W(kernel32, GetVolumeNameForVolumeMountPoint, get_volume_name);
WIN32_EXPORT_A_AND_W(kernel32, GetVolumePathNamesForVolumeName, get_mount_points);
WIN32_EXPORT_A_AND_W(kernel32, GetVolumePathName, get_volume_path);
WIN32_EXPORT_A_AND_W(kernel32, FindFirstVolume, find_first_volume);
WIN32_EXPORT_AS(kernel32, FindNextVolumeA, find_next_volume);
WIN32_EXPORT_AS(kernel32, FindNextVolumeW, find_next_volume);
WIN32_EXPORT(kernel32, BOOL, FindVolumeClose, (HANDLE search)) {
  return object_of<VolumeSearch>(search) && close_handle(search);
}

}  // namespace dlgraft::win32
