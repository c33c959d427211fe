// Taking paths apart and putting them together.
#include <algorithm>

#include "win32/crt/exports.h"
#include "win32/crt/heap.h"
#include "win32/kernel32/paths.h"
#include "win32/types.h"

namespace dlgraft::win32::crt {
namespace {

constexpr int drive_z = 26;

// With no target it allocates one, of at least `least_capacity` units.
template <typename Char>
Char* deliver_path(std::string_view path, Char* target, size_t capacity, size_t least_capacity) {
  const auto text = text_as<Char>(path);
  if (target == nullptr) {
    capacity = std::max(text.size() + 1, least_capacity);
    target = static_cast<Char*>(allocate(capacity * sizeof(Char)));
    if (target == nullptr) return nullptr;
  }
  return text.size() < capacity ? copy_terminated<Char>(target, text) : failed(Errno::range, nullptr);
}

template <typename Char>
Char* make_full(Char* target, const Char* path, size_t capacity) {
  return deliver_path(full_path(path != nullptr && path[0] != 0 ? narrow(path) : "."), target, capacity, 0);
}

template <typename Char>
Char* current_folder(Char* target, int capacity) {
  if (capacity < 0 || (target != nullptr && capacity == 0)) return rejected(nullptr);
  return deliver_path(full_path("."), target, static_cast<size_t>(capacity), static_cast<size_t>(capacity));
}

template <typename Char>
Char* current_folder_of_drive(int drive, Char* target, int capacity) {
  return drive == 0 || drive == drive_z ? current_folder(target, capacity) : rejected(nullptr, Errno::access_denied);
}

template <typename Char>
bool is_separator(Char unit) {
  return unit == '/' || unit == '\\';
}

// The drive, the folder, the name and the extension.
template <typename Char>
std::array<Text<Char>, 4> parts_of(Text<Char> path) {
  const size_t folder = path.size() >= 2 && path[1] == ':' ? 2 : 0;
  size_t name = path.size();
  while (name > folder && !is_separator(path[name - 1])) --name;
  size_t extension = path.rfind('.');
  if (extension == path.npos || extension < name) extension = path.size();
  return {path.substr(0, folder), path.substr(folder, name - folder), path.substr(name, extension - name),
          path.substr(extension)};
}

template <typename Char>
Errno split_checked(const Char* path, Char* drive, size_t drive_capacity, Char* folder, size_t folder_capacity,
                    Char* name, size_t name_capacity, Char* extension, size_t extension_capacity) {
  const std::array targets{drive, folder, name, extension};
  const std::array capacities{drive_capacity, folder_capacity, name_capacity, extension_capacity};
  const auto parts = parts_of(path != nullptr ? Text<Char>(path) : Text<Char>());
  Errno error = path != nullptr ? Errno::none : Errno::invalid;
  for (size_t index = 0; index < parts.size(); ++index) {
    if ((targets[index] == nullptr) != (capacities[index] == 0)) error = Errno::invalid;
    if (error == Errno::none && capacities[index] != 0 && parts[index].size() >= capacities[index])
      error = Errno::range;
  }
  for (size_t index = 0; index < parts.size(); ++index) {
    if (targets[index] == nullptr || capacities[index] == 0) continue;
    copy_terminated(targets[index], error == Errno::none ? parts[index] : Text<Char>());
  }
  return error == Errno::none ? error : error == Errno::range ? set_errno(error) : invalid_parameter();
}

template <typename Char>
void split(const Char* path, Char* drive, Char* folder, Char* name, Char* extension) {
  const auto room = [](const Char* target) { return target != nullptr ? size_t{256} : 0; };
  split_checked(path, drive, room(drive), folder, room(folder), name, room(name), extension, room(extension));
}

template <typename Char>
Errno join_checked(Char* target, size_t capacity, const Char* drive, const Char* folder, const Char* name,
                   const Char* extension) {
  const auto is_given = [](const Char* part) { return part != nullptr && part[0] != 0; };
  std::basic_string<Char> path;
  if (is_given(drive)) path = {drive[0], ':'};
  if (is_given(folder) && !is_separator(path.append(folder).back())) path += '\\';
  if (is_given(name)) path += name;
  if (is_given(extension)) path.append(extension[0] != '.', '.').append(extension);
  return copy_checked<Char>(target, capacity, path);
}

template <typename Char>
void join(Char* target, const Char* drive, const Char* folder, const Char* name, const Char* extension) {
  join_checked(target, SIZE_MAX, drive, folder, name, extension);
}

}  // namespace

CRT_EXPORT_PAIR(_fullpath, _wfullpath, make_full);
CRT_EXPORT_PAIR(_getcwd, _wgetcwd, current_folder);
CRT_EXPORT_PAIR(_getdcwd, _wgetdcwd, current_folder_of_drive);
CRT_EXPORT_PAIR(_splitpath, _wsplitpath, split);
CRT_EXPORT_PAIR(_splitpath_s, _wsplitpath_s, split_checked);
CRT_EXPORT_PAIR(_makepath, _wmakepath, join);
CRT_EXPORT_PAIR(_makepath_s, _wmakepath_s, join_checked);
WIN32_EXPORT(crt, int, _getdrive, ()) { return drive_z; }
WIN32_EXPORT(crt, uint32_t, _getdrives, ()) { return 1u << (drive_z - 1); }
WIN32_EXPORT(crt, int, _chdrive, (int drive)) { return drive == drive_z ? 0 : failed(Errno::access_denied, -1); }

}  // namespace dlgraft::win32::crt
