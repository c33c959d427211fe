// The files that are installed beside the command or on PATH, and the settings that it passes to the preload library.
#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

// `relative` is below the prefix, or the build folder, that the command runs from.
Result<std::string> installed_file(std::string_view relative);
// The same for a library that goes into LD_PRELOAD.
Result<std::string> preloadable_file(std::string_view relative);
// The first executable file of that name on PATH. Nothing for a name with a slash.
std::optional<std::string> program_on_path(std::string_view name);

// An installed library's entry in LD_PRELOAD, which only the programs that have this one's C library act on.
Result<std::string> glibc_only_preload(std::string_view file_name);
// Adds that to the end of LD_PRELOAD.
Result<void> add_preload(std::string_view file_name);
// Has the programs that this process starts preload dlgraft, with the options that were given for it.
Result<void> preload_dlgraft(const Arguments& arguments);
Result<void> set_lines_variable(const char* name, const std::vector<std::string>& lines);

}  // namespace dlgraft::cli
