// Files and folders by name: their status, searches, and changes to the tree.
#include <algorithm>

#include "os/clock.h"
#include "os/descriptor.h"
#include "win32/crt/descriptors.h"
#include "win32/crt/exports.h"
#include "win32/crt/text.h"
#include "win32/kernel32/errors.h"
#include "win32/kernel32/folder_search.h"
#include "win32/kernel32/paths.h"

namespace dlgraft::win32::crt {
namespace {

// struct _stat and the rest come with times and sizes of 32 or 64 bits.
template <typename Time, typename Size>
struct FileStatus {
  uint32_t device;
  uint16_t inode, mode;
  int16_t links, user, group;
  uint32_t special_device;
  Size size;
  Time accessed, modified, created;
};

template <typename Char, typename Time, typename Size>
struct Found {
  uint32_t attributes;
  Time created, accessed, modified;
  Size size;
  Char name[MAX_PATH];
};

template <typename Time>
struct AccessTimes {
  Time accessed, modified;
};

constexpr uint16_t is_pipe = 0x1000, is_device = 0x2000, is_folder = 0x4000, is_regular = 0x8000;
constexpr uint32_t drive_z_from_zero = 25;

bool is_read_only(const os::FileDetails& details) {
  return (facts_from(details).attributes & FILE_ATTRIBUTE_READONLY) != 0;
}

bool is_named_like_a_program(std::string_view path) {
  std::string ending(path.substr(path.size() - std::min<size_t>(path.size(), 4)));
  for (char& character : ending) character = static_cast<char>(ascii_lower(character));
  return ending == ".exe" || ending == ".com" || ending == ".bat" || ending == ".cmd";
}

template <typename Time, typename Size>
int describe(const os::FileDetails& details, std::string_view path, uint32_t drive, FileStatus<Time, Size>& status) {
  if (!std::in_range<Size>(details.size)) return failed(Errno::overflow, -1);
  int mode = is_read_only(details) ? 0444 : 0666;
  if (details.kind == os::FileKind::directory) {
    mode |= is_folder | 0111;
  } else {
    mode |=
        (details.kind == os::FileKind::regular ? is_regular : is_device) | (is_named_like_a_program(path) ? 0111 : 0);
  }
  status = {.device = drive,
            .inode = 0,
            .mode = static_cast<uint16_t>(mode),
            .links = 1,
            .user = 0,
            .group = 0,
            .special_device = drive,
            .size = static_cast<Size>(details.kind == os::FileKind::directory ? 0 : details.size),
            .accessed = static_cast<Time>(details.accessed.seconds),
            .modified = static_cast<Time>(details.modified.seconds),
            .created = static_cast<Time>(details.created.seconds)};
  return 0;
}

template <typename Char, typename Time, typename Size>
int status_of_path(const Char* path, FileStatus<Time, Size>* status) {
  if (path == nullptr || status == nullptr) return rejected(-1);
  const auto details = details_at(narrow(path));
  return details ? describe(*details, narrow(path), drive_z_from_zero, *status) : failed(Errno::no_entry, -1);
}

template <typename Time, typename Size>
int status_of_descriptor(int number, FileStatus<Time, Size>* status) {
  if (status == nullptr) return rejected(-1);
  const auto file = file_of_descriptor(number);
  if (!file) return -1;
  if (file->type() != FileType::disk) {
    *status = {};
    status->mode = file->type() == FileType::pipe ? is_pipe : is_device;
    status->links = 1;
    status->device = status->special_device = static_cast<uint32_t>(number);
    return 0;
  }
  const auto details = os::details_of(file->file());
  return succeeded(details) ? describe(*details, "", 0, *status) : failed_in_system(-1);
}

template <typename Char, typename Time, typename Size>
int find_next(HANDLE handle, Found<Char, Time, Size>* found) {
  const auto search = object_of<FolderSearch>(handle);
  if (!search || found == nullptr) return rejected(-1);
  const std::optional<FoundFile> file = search->next();
  if (!file) return failed_in_system(-1);
  const auto seconds = [](FILETIME time) { return static_cast<Time>(timestamp_of(time).seconds); };
  found->attributes = file->facts.attributes & ~FILE_ATTRIBUTE_NORMAL;
  found->created = seconds(file->facts.created);
  found->accessed = seconds(file->facts.accessed);
  found->modified = seconds(file->facts.modified);
  found->size = static_cast<Size>(file->facts.size());
  copy_terminated<Char>(found->name, text_as<Char>(to_utf8(file->name)).substr(0, MAX_PATH - 1));
  return 0;
}

template <typename Char, typename Time, typename Size>
HANDLE find_first(const Char* pattern, Found<Char, Time, Size>* found) {
  if (pattern == nullptr || found == nullptr) return rejected(invalid_handle());
  auto search = FolderSearch::start(narrow(pattern));
  if (!search) return failed_in_system(invalid_handle());
  HANDLE handle = open_handle(std::move(search));
  find_next(handle, found);
  return handle;
}

template <typename Char, bool (*action)(std::string_view)>
int act_on(const Char* path) {
  return path == nullptr ? rejected(-1) : status_of(action(narrow(path)));
}

template <typename Char>
int rename_path(const Char* from, const Char* to) {
  return from == nullptr || to == nullptr ? rejected(-1) : status_of(move_file(narrow(from), narrow(to), false));
}

template <typename Char>
Errno check_access_checked(const Char* path, int mode) {
  constexpr int for_writing = 2, for_reading = 4;
  if (path == nullptr || (mode & ~(for_writing | for_reading)) != 0) return invalid_parameter();
  const auto details = details_at(narrow(path));
  if (!details) return set_errno_from_system();
  const bool denied = (mode & for_writing) != 0 && details->kind != os::FileKind::directory && is_read_only(*details);
  return denied ? set_errno(Errno::access_denied) : Errno::none;
}

template <typename Char>
int check_access(const Char* path, int mode) {
  return check_access_checked(path, mode) == Errno::none ? 0 : -1;
}

template <typename Char>
int change_mode(const Char* path, int permissions) {
  return path == nullptr ? rejected(-1) : status_of(set_read_only(narrow(path), (permissions & owner_may_write) == 0));
}

// Null means now.
template <typename Time>
int set_times(const std::string& host, const AccessTimes<Time>* times) {
  const os::Timestamp accessed = times != nullptr ? os::Timestamp{times->accessed} : os::wall_clock();
  const os::Timestamp modified = times != nullptr ? os::Timestamp{times->modified} : accessed;
  return status_of(succeeded(os::set_file_times(host.c_str(), accessed, modified)));
}

template <typename Char, typename Time>
int set_times_of_path(const Char* path, const AccessTimes<Time>* times) {
  if (path == nullptr) return rejected(-1);
  const std::optional<std::string> host = host_path(narrow(path));
  return host ? set_times(*host, times) : failed_in_system(-1);
}

template <typename Time>
int set_times_of_descriptor(int number, const AccessTimes<Time>* times) {
  const auto file = file_of_descriptor(number);
  return file ? set_times(os::path_through_descriptor(file->file()), times) : -1;
}

}  // namespace

#define SIZED_FORMS(provider, suffix, Time, Size)                                                         \
  WIN32_EXPORT_AS(provider, _stat##suffix, status_of_path<char, Time, Size>);                             \
  WIN32_EXPORT_AS(provider, _wstat##suffix, status_of_path<char16_t, Time, Size>);                        \
  WIN32_EXPORT_AS(provider, _fstat##suffix, status_of_descriptor<Time, Size>);                            \
  WIN32_EXPORT_AS(provider, _findfirst##suffix, find_first<char, Time, std::make_unsigned_t<Size>>);      \
  WIN32_EXPORT_AS(provider, _wfindfirst##suffix, find_first<char16_t, Time, std::make_unsigned_t<Size>>); \
  WIN32_EXPORT_AS(provider, _findnext##suffix, find_next<char, Time, std::make_unsigned_t<Size>>);        \
  WIN32_EXPORT_AS(provider, _wfindnext##suffix, find_next<char16_t, Time, std::make_unsigned_t<Size>>)

SIZED_FORMS(crt, 32, int32_t, int32_t);
SIZED_FORMS(crt, 32i64, int32_t, int64_t);
SIZED_FORMS(crt, 64i32, int64_t, int32_t);
SIZED_FORMS(crt, 64, int64_t, int64_t);
SIZED_FORMS(msvcrt, , int64_t, int32_t);
SIZED_FORMS(msvcrt, i64, int64_t, int64_t);

WIN32_EXPORT(crt, int, _findclose, (HANDLE handle)) {
  return object_of<FolderSearch>(handle) && close_handle(handle) ? 0 : failed(Errno::invalid, -1);
}

CRT_EXPORT_PAIR(remove, _wremove, act_on, delete_file);
CRT_EXPORT_PAIR(_unlink, _wunlink, act_on, delete_file);
CRT_EXPORT_PAIR(_mkdir, _wmkdir, act_on, create_folder);
CRT_EXPORT_PAIR(_rmdir, _wrmdir, act_on, remove_folder);
CRT_EXPORT_PAIR(_chdir, _wchdir, act_on, set_current_folder);
CRT_EXPORT_PAIR(rename, _wrename, rename_path);
CRT_EXPORT_PAIR(_access, _waccess, check_access);
CRT_EXPORT_PAIR(_access_s, _waccess_s, check_access_checked);
CRT_EXPORT_PAIR(_chmod, _wchmod, change_mode);
CRT_EXPORT_PAIR(_utime32, _wutime32, set_times_of_path, int32_t);
CRT_EXPORT_PAIR(_utime64, _wutime64, set_times_of_path, int64_t);
CRT_EXPORT(_futime32, set_times_of_descriptor<int32_t>);
CRT_EXPORT(_futime64, set_times_of_descriptor<int64_t>);
WIN32_EXPORT_AS(msvcrt, _utime, set_times_of_path<char, int64_t>);
WIN32_EXPORT_AS(msvcrt, _wutime, set_times_of_path<char16_t, int64_t>);
WIN32_EXPORT_AS(msvcrt, _futime, set_times_of_descriptor<int64_t>);

}  // namespace dlgraft::win32::crt
