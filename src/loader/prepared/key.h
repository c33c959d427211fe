// What a prepared image is valid for. Files that dlgraft maps are known by their stamps. The host's modules are known
// by what they hold in memory, since their files may have been replaced while the process ran.
#pragma once

#include "link/scope.h"
#include "loader/transaction.h"

namespace dlgraft::loader::prepared {

struct ImageName {
  static ImageName of(const Transaction& transaction, std::string_view root_path);

  uint64_t key;  // of all that is known before the load: the file's name, the options, the machine and the host's scope
  arena::String path;
};

// An image's members are in the order in which the load adds them.
size_t index_in(const Transaction& transaction, const Library& library);

// The host's global scope and `scope`, without those of the host's modules that could provide nothing.
link::ObjectList providers_for(link::Objects scope);
// A digest of what a group can bind to. Nothing if one of the providers came from memory.
std::optional<uint64_t> digest_of(link::Objects providers);

}  // namespace dlgraft::loader::prepared
