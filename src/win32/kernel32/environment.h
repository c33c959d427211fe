// The host's environment and arguments, as a DLL sees them: in UTF-8, and with names whose letter case is ignored.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dlgraft::win32 {

std::optional<std::string> environment_value(std::string_view name);
// Nothing removes the variable. False, with the last error set, for a bad name.
bool set_environment_value(std::string_view name, std::optional<std::string_view> value);
// Each is NAME=value.
std::vector<std::string> environment_entries();

// The program's arguments, quoted so that the C runtime's rules split them again.
const std::string& command_line();
// A host path, without a final slash.
std::string temporary_folder();

}  // namespace dlgraft::win32
