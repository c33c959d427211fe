// What an import of a DLL would bind to, and by which way.
#pragma once

#include "inspect/graph.h"

namespace dlgraft::inspect {

struct DllBinding {
  enum class Kind : uint8_t { exported, built_in, missing_dll, missing_export };

  // A DLL that was asked, and for what.
  struct Hop {
    const Need* need;
    std::string symbol;
  };

  Kind kind = Kind::missing_export;
  std::vector<Hop> hops;     // the import itself, then each forwarder; the last decided
  LinkAddress address = {};  // if it is exported: where in the last hop's module
};

// `dll` is the name of one of the importer's needs.
DllBinding bind_import(const Graph& graph, const Module& importer, std::string_view dll, const pe::SymbolName& symbol);

}  // namespace dlgraft::inspect
