// Everything that would stop a load, or surprise whoever does it, found without running any of the images' code.
#pragma once

#include <variant>

#include "inspect/graph.h"

namespace dlgraft::inspect {

enum class Warning : uint8_t {
  text_relocations,
  executable_stack,
  static_tls,
  overridden_symbol,
  missing_optional_dependency,
  missing_windows_import,
  fixed_address,
  other_libc,
  bridged,  // only a note
};

// In snake case.
std::string_view name_of(Warning warning);

struct Finding {
  // An error has the status with which the load would fail.
  std::variant<dlgraft_status, Warning> kind;
  std::string path;                       // of the file that has the problem
  std::string subject;                    // the symbol, version or library that it is about, if any
  std::string message;                    // printable
  std::vector<std::string> symbols = {};  // those that a note lists
  // For a missing import of a DLL, so that a report can list those from one DLL together.
  struct MissingImport {
    std::string dll;
    std::string name;    // these three are printable
    std::string lacker;  // the file that lacks it, or "dlgraft"
    std::string hint;
  };
  std::optional<MissingImport> import = {};

  bool is_error() const { return std::holds_alternative<dlgraft_status>(kind); }
  bool is_note() const { return !is_error() && std::get<Warning>(kind) == Warning::bridged; }
};

// The plugins that a load of a folder would take, in its order, or else the operand itself. A folder with none fails.
Result<std::vector<std::string>> libraries_named_by(const std::string& operand, link::Files& files);

// Errors come first, and denied imports after the faults that a load meets before them. With neither a host nor a
// sysroot, the library is judged for this machine. `added_static_tls` is the bytes that the host has beyond its
// reserve.
std::vector<Finding> check(const std::string& library, const GraphOptions& options, uint64_t added_static_tls = 0);

}  // namespace dlgraft::inspect
