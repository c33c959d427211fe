// Finding a DLL's file.
#pragma once

#include "link/search.h"

namespace dlgraft::link {

// Seeks `name`, in any letter case, in the options' folders, beside `requester` and those above it, and on
// LD_LIBRARY_PATH. An absolute path is taken as it is. A file for another CPU is passed over. The errors are as those
// of Search::find().
Result<Found> find_dll(std::string_view name, const Requester* requester, const SearchSettings& settings);

// Whether a DLL's name is not to be sought. The emulated Windows runtime has made every such path absolute.
inline bool is_dll_path(std::string_view name) { return platform::has_drives ? is_path(name) : is_absolute(name); }

// The emulated Windows runtime writes C:\App as /C:/App. No disk has such a path, so none is asked.
inline bool is_on_other_drive(std::string_view path) {
  return !platform::has_drives && path.size() > 2 && path.substr(2).starts_with(":/");
}

// For a path that leads to no file: the archive's entry that it names in another letter case, or else the one that
// stands in for it in the requester's bundle.
std::optional<std::string> entry_for_dll_path(std::string_view path, const Requester* requester, Files& files);

}  // namespace dlgraft::link
