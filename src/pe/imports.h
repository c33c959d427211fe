// What an image needs from other DLLs.
#pragma once

#include "pe/image.h"

namespace dlgraft::pe {

// How an import, a forwarder or a lookup names an export.
struct SymbolName {
  std::string_view name;  // empty for an ordinal
  uint32_t ordinal = 0;

  bool is_ordinal() const { return name.empty(); }
  // The name, or "#12". Not yet printable.
  std::string text() const { return is_ordinal() ? concat("#", ordinal) : std::string(name); }
  // The reverse of text().
  static SymbolName parse(std::string_view text);
};

struct Import {
  SymbolName symbol;
  LinkAddress slot;  // 8 bytes in a section, to be given the symbol's address
};

struct ImportedDll {
  std::string_view name;
  bool is_delayed = false;  // the image's own code loads it at the first call
  std::vector<Import> imports;
};

// The ordinary imports, then the delayed ones. A DLL may be named more than once.
Result<std::vector<ImportedDll>> read_imports(const Image& image);

// The entry of a lookup table at `address`. Nothing if it is damaged, or ends the table.
std::optional<SymbolName> read_lookup_entry(const Image& image, LinkAddress address);

}  // namespace dlgraft::pe
