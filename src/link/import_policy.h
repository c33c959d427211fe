// What a host decides about a library's imports: the symbols and libraries that it has, and those that it allows.
#pragma once

#include <dlgraft/dlgraft.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "base/function_ref.h"
#include "elf/symbols.h"

namespace dlgraft::link {

template <typename Function>
struct Callback {
  Function function = nullptr;
  void* context = nullptr;
  friend bool operator==(const Callback&, const Callback&) = default;
};

struct ImportPolicy {
  std::map<std::string, void*, std::less<>> symbols;
  std::optional<std::vector<std::string>> allow_list;  // sorted globs
  std::set<std::string, std::less<>> provided_libraries;
  Callback<dlgraft_resolver> resolver;
  // These two are about DLLs.
  bool refuses_missing_imports = false;
  bool logs_missing_imports = false;

  friend bool operator==(const ImportPolicy&, const ImportPolicy&) = default;

  // Whether the policy can change any binding.
  bool is_in_force() const { return !symbols.empty() || allow_list || resolver.function != nullptr; }
  // Whether both policies would bind an ELF image with these symbols in the same way. The allow-lists matter only for
  // the imports that come from the host.
  bool binds_alike(const ImportPolicy& other, const elf::SymbolTable& table,
                   FunctionRef<bool(std::string_view name)> is_from_host) const;

  // Whether the host stands in for the ELF library of this name.
  bool provides(std::string_view soname) const { return !provided_libraries.empty() && has_provided(soname); }
  bool has_provided(std::string_view soname) const;
  std::optional<void*> defined(std::string_view name) const;
  // What the options define, or else what the resolver gives. `version` may be empty.
  std::optional<void*> supplied(std::string_view name, std::string_view version, const char* importer) const;
  // Whether the allow-list permits an import. The symbols that compilers and their start-up files import by themselves,
  // such as __cxa_finalize, are always allowed.
  bool allows(std::string_view name) const;
};

}  // namespace dlgraft::link
