// Reads the export table of a static host, which platform/host_notes.h lays out.
#pragma once

#include "inspect/module.h"

namespace dlgraft::inspect {

// A module for each library that the table stands in for, or none if the ELF `program` has no table. It rewrites the
// tables in the program's memory, which the modules then borrow. Errors give the cause; the caller names the file.
Result<std::vector<std::unique_ptr<Module>>> read_export_table(Module& program);

}  // namespace dlgraft::inspect
