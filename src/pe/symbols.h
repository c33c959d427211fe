// The names that a DLL has for its own addresses, for debuggers and backtraces.
#pragma once

#include "pe/image.h"

namespace dlgraft::pe {

struct NamedAddress {
  LinkAddress address;
  std::string name;  // not yet printable

  friend bool operator==(const NamedAddress&, const NamedAddress&) = default;
};

// None if the table is damaged.
std::vector<NamedAddress> exported_names(const Image& image);
// The functions in a COFF symbol table, which MinGW and Go leave in a file. `table` goes on with its strings.
std::vector<NamedAddress> functions_in_symbol_table(const Headers& headers, Bytes table);

// " (name+0x12)" for the nearest export before `address` in its section. Empty if there is none.
std::string nearest_export(const Image& image, LinkAddress address);

}  // namespace dlgraft::pe
