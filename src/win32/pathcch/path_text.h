// Paths as text alone: no disk is consulted, and only the backslash separates.
#pragma once

#include <string>
#include <string_view>

namespace dlgraft::win32::path_text {

using View = std::u16string_view;

bool starts_with_drive(View path);
// Where the server's name starts. Zero unless it is a network path.
size_t server_offset(View path);
// The length of `C:\`, `C:`, `\`, `\\server\share\` or their `\\?\` forms. Zero if it has no root.
size_t root_length(View path);
bool is_root(View path);
// Where the last part's last dot is, unless a space follows it. Otherwise the end.
size_t extension_offset(View path);
// The length without the last part and the backslash before it. The root stays.
size_t folder_length(View path);

// Without "." and "..", and never empty.
std::u16string without_dots(View path);
// `more` from `base`, unless it has a root of its own.
std::u16string combined(View base, View more);

}  // namespace dlgraft::win32::path_text
