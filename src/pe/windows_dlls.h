// The DLLs that come with Windows, by name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dlgraft::pe {

// The name in lower case, and without its ".dll".
std::string stem_of(std::string_view dll);
// Whether `stem` is among the words of `list`. A word that ends in '*' is a prefix.
bool has_stem(std::string_view list, std::string_view stem);
inline bool is_listed(std::string_view dll, std::string_view list) { return has_stem(list, stem_of(dll)); }

// An API set, or one of the well-known DLLs of System32. The C and C++ runtimes are not among them.
bool is_part_of_windows(std::string_view dll);

// Winsock, oleaut32 and d3d12 are imported by ordinals that Windows has fixed. Empty for any other.
std::string_view name_of_ordinal(std::string_view dll, uint32_t ordinal);

}  // namespace dlgraft::pe
