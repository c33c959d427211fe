// The version of Windows that dlgraft claims to be, the machine's memory and names, and its one drive.
#include <algorithm>
#include <array>

#include "arch/windows_processor.h"
#include "os/file_system.h"
#include "os/system.h"
#include "win32/kernel32/handles.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

// Windows 10, version 22H2, on a workstation.
constexpr DWORD major_version = 10, minor_version = 0, build_number = 19045, platform_nt = 2;
constexpr BYTE workstation = 1;

template <typename Char>
struct Version {
  DWORD size, major, minor, build, platform;
  Char service_pack[128];
  // Only in the longer form.
  WORD service_pack_major, service_pack_minor, suites;
  BYTE product_type, reserved;
};

template <typename Char>
BOOL get_version(Version<Char>* version) {
  const DWORD size = version->size;
  if (size != sizeof *version && size != offsetof(Version<Char>, service_pack_major)) {
    return failure(ERROR_INSUFFICIENT_BUFFER);
  }
  const Version<Char> ours{size, major_version, minor_version, build_number, platform_nt, {}, 0, 0, 0, workstation, 0};
  std::memcpy(version, &ours, size);
  return TRUE;
}

// Each field has a bit in a mask of fields, and three bits, in the same order, in a mask of conditions.
enum VersionField : unsigned {
  of_minor,
  of_major,
  of_build,
  of_platform,
  of_pack_minor,
  of_pack_major,
  of_suites,
  of_product
};

template <typename Char>
BOOL verify_version(const Version<Char>* wanted, DWORD fields, uint64_t conditions) {
  constexpr DWORD ERROR_BAD_ARGUMENTS = 160, ERROR_OLD_WIN_VERSION = 1150;
  if (fields == 0 || conditions == 0) return failure(ERROR_BAD_ARGUMENTS);
  const auto is_asked = [&](VersionField field) { return (fields >> field & 1) != 0; };
  const auto holds = [&](VersionField field, auto ours, auto theirs) {
    const bool outcomes[8] = {false, ours == theirs, ours > theirs, ours >= theirs, ours < theirs, ours <= theirs};
    return !is_asked(field) || outcomes[conditions >> (3 * field) & 7];
  };
  // These four are one number, and the condition on the weightiest that is asked about decides.
  constexpr VersionField by_weight[] = {of_major, of_minor, of_pack_major, of_pack_minor};
  std::array<DWORD, 4> ours = {major_version, minor_version, 0, 0};
  std::array<DWORD, 4> theirs = {wanted->major, wanted->minor, wanted->service_pack_major, wanted->service_pack_minor};
  VersionField deciding = of_major;
  for (size_t index = ours.size(); index-- > 0;) {
    if (is_asked(by_weight[index])) {
      deciding = by_weight[index];
    } else {
      ours[index] = theirs[index];
    }
  }
  const bool fits = holds(deciding, ours, theirs) && holds(of_build, build_number, wanted->build) &&
                    holds(of_platform, platform_nt, wanted->platform) &&
                    holds(of_product, workstation, wanted->product_type) &&
                    (!is_asked(of_suites) || wanted->suites == 0);
  return fits ? TRUE : failure(ERROR_OLD_WIN_VERSION, FALSE);
}

struct MemoryStatus {
  DWORD size, percent_used;
  uint64_t total, available, total_with_swap, available_with_swap, total_virtual, available_virtual;
};

MemoryStatus memory_status(DWORD size) {
  const os::MachineMemory memory = os::machine_memory();
  const uint64_t addresses = arch::windows_processor().highest_address;
  return {size,
          static_cast<DWORD>(100 - memory.available * 100 / std::max<uint64_t>(memory.total, 1)),
          memory.total,
          memory.available,
          memory.total + memory.total_swap,
          memory.available + memory.free_swap,
          addresses,
          addresses - os::process_memory().mapped};
}

template <typename Char>
BOOL get_computer_name_ex(DWORD format, Char* buffer, DWORD* size) {
  // The second four repeat the first, for machines of a cluster.
  enum Format { netbios, dns_host, dns_domain, dns_full, count };
  if (format >= 2 * count) return failure(ERROR_INVALID_PARAMETER);
  const std::string full = os::machine_name();
  std::string_view domain = full;
  const std::string_view host = take_field(domain, ".");
  std::u16string short_name = to_utf16(host).substr(0, 15);
  std::transform(short_name.begin(), short_name.end(), short_name.begin(), to_upper);
  const std::string names[count] = {to_utf8(short_name), std::string(host), std::string(domain), full};
  return copy_and_update_size(names[format % count], buffer, size, ERROR_MORE_DATA);
}

template <typename Char>
BOOL get_computer_name(Char* buffer, DWORD* size) {
  return get_computer_name_ex(0, buffer, size) ? TRUE : failure(ERROR_BUFFER_OVERFLOW, FALSE);
}

template <typename Char>
BOOL get_user_name(Char* buffer, DWORD* size) {
  const auto name = os::login_name();
  if (!name) return failure(ERROR_NOT_FOUND);
  if (!copy_and_update_size(*name, buffer, size, ERROR_INSUFFICIENT_BUFFER)) return FALSE;
  ++*size;  // unlike its siblings, it counts the terminator
  return TRUE;
}

// Neither exists. LoadLibrary knows a system DLL by its name alone, so the paths that programs build from them work.
template <typename Char>
UINT get_system_folder(Char* buffer, UINT capacity) {
  return copy_or_measure(R"(C:\Windows\system32)", buffer, capacity);
}

template <typename Char>
UINT get_windows_folder(Char* buffer, UINT capacity) {
  return copy_or_measure(R"(C:\Windows)", buffer, capacity);
}

constexpr std::string_view drive_root = R"(Z:\)";
constexpr std::string_view volume_name = R"(\\?\Volume{00000000-0000-0000-0000-00000000005a}\)";

// Null stands for the current folder.
template <typename Char>
std::optional<std::string> host_folder(const Char* path) {
  const std::string given = path != nullptr ? narrow(path) : ".";
  return host_path(given == volume_name ? drive_root : given);
}

// Of the host's file system that holds the folder, which need not be that of the root.
std::optional<os::VolumeSpace> space_at(const std::optional<std::string>& folder) {
  if (!folder) return std::nullopt;
  const auto space = os::volume_space(folder->c_str());
  if (space) return *space;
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
BOOL get_free_clusters(const Char* path, DWORD* sectors_per_cluster, DWORD* sector_size, DWORD* free, DWORD* total) {
  const auto space = space_at(host_folder(path));
  if (!space) return FALSE;
  const auto clamped = [](uint64_t count) { return static_cast<DWORD>(std::clamp<uint64_t>(count, 0, UINT32_MAX)); };
  store_if_wanted(sector_size, 512);
  store_if_wanted(sectors_per_cluster, clamped(space->block_size / 512));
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

template <typename Char>
BOOL get_volume_information(const Char* path, Char* label, DWORD label_capacity, DWORD* serial, DWORD* longest_name,
                            DWORD* flags, Char* system, DWORD system_capacity) {
  constexpr DWORD keeps_case_and_unicode = 0x6, FILE_READ_ONLY_VOLUME = 0x80000, FILE_SUPPORTS_HARD_LINKS = 0x400000;
  const auto folder = host_folder(path);
  const auto space = space_at(folder);
  if (!space) return FALSE;
  store_if_wanted(serial, static_cast<DWORD>(os::file_info(folder->c_str()).value_or(os::FileInfo()).id.device));
  store_if_wanted(longest_name, space->longest_name);
  store_if_wanted(flags,
                  keeps_case_and_unicode | FILE_SUPPORTS_HARD_LINKS | (space->read_only ? FILE_READ_ONLY_VOLUME : 0));
  return (label == nullptr || copy_whole("", label, label_capacity, ERROR_BAD_LENGTH)) &&
         (system == nullptr || copy_whole("unixfs", system, system_capacity, ERROR_BAD_LENGTH));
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

WIN32_EXPORT(kernel32, DWORD, GetVersion, ()) { return build_number << 16 | minor_version << 8 | major_version; }
WIN32_EXPORT_A_AND_W(kernel32, GetVersionEx, get_version);
WIN32_EXPORT_A_AND_W(kernel32, VerifyVersionInfo, verify_version);

WIN32_EXPORT(kernel32, NTSTATUS, RtlGetVersion, (Version<WCHAR> * version)) {
  if (version->size != sizeof *version) version->size = offsetof(Version<WCHAR>, service_pack_major);
  get_version(version);
  return 0;
}

WIN32_EXPORT(kernel32, uint64_t, VerSetConditionMask, (uint64_t conditions, DWORD fields, BYTE condition)) {
  for (unsigned field = of_product + 1; field-- > 0;) {
    if (fields >> field & 1) return conditions | uint64_t{condition & 7U} << (3 * field);
  }
  return conditions;
}

WIN32_EXPORT(kernel32, void, GlobalMemoryStatus, (MemoryStatus * status)) { *status = memory_status(sizeof *status); }

WIN32_EXPORT(kernel32, BOOL, GlobalMemoryStatusEx, (MemoryStatus * status)) {
  // It ends with one more field, which is always zero.
  if (status->size != sizeof *status + sizeof(uint64_t)) return failure(ERROR_INVALID_PARAMETER);
  *status = memory_status(status->size);
  std::memset(status + 1, 0, sizeof(uint64_t));
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, GetPhysicallyInstalledSystemMemory, (uint64_t * kibibytes)) {
  if (kibibytes == nullptr) return failure(ERROR_INVALID_PARAMETER);
  *kibibytes = os::machine_memory().total / 1024;
  return TRUE;
}

WIN32_EXPORT_A_AND_W(kernel32, GetComputerName, get_computer_name);
WIN32_EXPORT_A_AND_W(kernel32, GetComputerNameEx, get_computer_name_ex);
WIN32_EXPORT_A_AND_W(advapi32, GetUserName, get_user_name);
WIN32_EXPORT_A_AND_W(kernel32, GetSystemDirectory, get_system_folder);
WIN32_EXPORT_A_AND_W(kernel32, GetWindowsDirectory, get_windows_folder);
WIN32_EXPORT_A_AND_W(kernel32, GetSystemWindowsDirectory, get_windows_folder);

WIN32_EXPORT(kernel32, DWORD, GetLogicalDrives, ()) { return 1 << ('Z' - 'A'); }
WIN32_EXPORT_A_AND_W(kernel32, GetLogicalDriveStrings, get_drive_strings);
WIN32_EXPORT_A_AND_W(kernel32, GetDriveType, get_drive_type);
WIN32_EXPORT_A_AND_W(kernel32, GetDiskFreeSpace, get_free_clusters);
WIN32_EXPORT_A_AND_W(kernel32, GetDiskFreeSpaceEx, get_free_bytes);
WIN32_EXPORT_A_AND_W(kernel32, GetVolumeInformation, get_volume_information);
WIN32_EXPORT_A_AND_W(kernel32, GetVolumePathName, get_volume_path);
WIN32_EXPORT_A_AND_W(kernel32, FindFirstVolume, find_first_volume);
WIN32_EXPORT_AS(kernel32, FindNextVolumeA, find_next_volume);
WIN32_EXPORT_AS(kernel32, FindNextVolumeW, find_next_volume);
WIN32_EXPORT(kernel32, BOOL, FindVolumeClose, (HANDLE search)) {
  return object_of<VolumeSearch>(search) && close_handle(search);
}

}  // namespace dlgraft::win32
