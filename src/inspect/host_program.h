// The program that a report takes as its host, read from its file alone.
#pragma once

#include "inspect/module.h"

namespace dlgraft::inspect {

// How a stand-in was found, for people.
inline constexpr std::string_view in_export_table = "in the host's export table";

struct HostProgram {
  // Errors give the cause; the caller names the file.
  static Result<HostProgram> read(const link::Source& source);

  std::unique_ptr<Module> program;
  // Then its C runtime is `stand_ins`, and no file's.
  const platform::SystemProfile* system = nullptr;  // null if nothing tells
  bool is_static = false;
  bool has_pe_backend = true;
  // The libraries of its export table, in the order of the global scope. Each is a view of the program's memory, and
  // is to get the program's bias.
  std::vector<std::unique_ptr<Module>> stand_ins = {};
};

}  // namespace dlgraft::inspect
