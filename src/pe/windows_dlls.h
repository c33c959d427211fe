// The DLLs that come with Windows, by name.
#pragma once

#include <string_view>

namespace dlgraft::pe {

// Whether the name, in any letter case and without its ".dll", is among the words of `list`. A word that ends in '*' is
// a prefix.
bool is_listed(std::string_view dll, std::string_view list);

// An API set, or one of the well-known DLLs of System32. The C and C++ runtimes are not among them.
bool is_part_of_windows(std::string_view dll);

}  // namespace dlgraft::pe
