// Which files of a folder are its plugins, for a load of the folder and for a report on it alike.
#pragma once

#include <string>
#include <vector>

#include "link/files.h"

namespace dlgraft::link {

// Follows links.
bool is_folder(std::string_view path, Files& files);

// The paths of the files named *.so, *.so.N or *.dll that are not hidden, in the order of their names. A file with
// several names is listed under the first. An error names the folder.
Result<std::vector<std::string>> plugins_in(std::string_view directory, Files& files);

}  // namespace dlgraft::link
