// The console of <conio.h> is the process's controlling terminal, wherever the standard streams lead.
#pragma once

#include <string_view>

namespace dlgraft::win32::crt {

// False if there is no terminal.
bool write_to_console(std::string_view text);
bool write_to_console(std::u16string_view text);

}  // namespace dlgraft::win32::crt
