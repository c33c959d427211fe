// What a host decides about a load. A library keeps the policy it was loaded with, for the loads that it makes itself.
#pragma once

#include <dlgraft/dlgraft.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dlgraft::loader {

template <typename Function>
struct Callback {
  Function function = nullptr;
  void* context = nullptr;
  friend bool operator==(const Callback&, const Callback&) = default;
};

struct Policy {
  // The import policy.
  std::map<std::string, void*, std::less<>> symbols;
  std::optional<std::vector<std::string>> allow_list;  // sorted globs
  Callback<dlgraft_resolver> resolver;
  bool refuses_missing_imports = false;  // of DLLs

  std::vector<std::string> search_paths;
  Callback<dlgraft_provider> provider;
  std::string cache_dir;
  uint64_t cache_limit = uint64_t{1} << 30;
  bool run_code = true;
  bool opens_files = true;
  bool debuggable = false;
  bool timing = false;

  bool has_import_policy() const { return !symbols.empty() || allow_list || resolver.function != nullptr; }
  bool has_same_import_policy(const Policy& other) const;
  // Whether both would bind an import of this name in the same way. The allow-list matters only for a host's symbol.
  bool treats_alike(const Policy& other, std::string_view name, bool is_from_host) const;

  std::optional<void*> defined(std::string_view name) const;
  // What the options define, or else what the resolver gives. `version` may be empty.
  std::optional<void*> supplied(std::string_view name, std::string_view version, const std::string& importer) const;
  bool allows(std::string_view name) const;
};

using SharedPolicy = std::shared_ptr<const Policy>;

// No restrictions, and nothing supplied.
SharedPolicy plain_policy(bool run_code = true);

}  // namespace dlgraft::loader
