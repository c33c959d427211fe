// What a prepared image is valid for. Files that dlgraft maps are known by their stamps. The host's modules are known
// by what they hold in memory, since their files may have been replaced while the process ran.
#pragma once

#include "loader/elf/elf_library.h"

namespace dlgraft::loader::prepared {

// Of all that is known before the load: the file's name, the options, the machine and the host's global scope.
uint64_t key_for(const Request& request, std::string_view root_path);

// The host's global scope and `scope`, without those of the host's modules that could provide nothing.
std::vector<const link::Object*> providers_for(link::Objects scope);
// Nothing if one of them came from memory.
std::optional<uint64_t> digest_of(link::Objects providers);

}  // namespace dlgraft::loader::prepared
