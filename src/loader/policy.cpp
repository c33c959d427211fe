#include "loader/policy.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/lifetime.h"
#include "link/system_libraries.h"

namespace dlgraft::loader {

bool Policy::has_same_import_policy(const Policy& other) const {
  return this == &other || (symbols == other.symbols && allow_list == other.allow_list && resolver == other.resolver &&
                            refuses_missing_imports == other.refuses_missing_imports);
}

bool Policy::treats_alike(const Policy& other, std::string_view name, bool is_from_host) const {
  const auto address = defined(name);
  if (address != other.defined(name)) return false;
  return address || (resolver == other.resolver && (!is_from_host || allows(name) == other.allows(name)));
}

std::optional<void*> Policy::defined(std::string_view name) const {
  const auto found = symbols.find(name);
  return found != symbols.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<void*> Policy::supplied(std::string_view name, std::string_view version,
                                      const std::string& importer) const {
  if (const auto address = defined(name); address || resolver.function == nullptr) return address;
  void* address = resolver.function(std::string(name).c_str(), version.empty() ? nullptr : std::string(version).c_str(),
                                    importer.c_str(), resolver.context);
  return address != nullptr ? std::optional(address) : std::nullopt;
}

bool Policy::allows(std::string_view name) const {
  if (!allow_list || link::is_compiler_support(name)) return true;
  const std::string terminated(name);
  return std::ranges::any_of(*allow_list, [&](const std::string& glob) {
    return fnmatch(glob.c_str(), terminated.c_str(), FNM_NOESCAPE) == 0;
  });
}

SharedPolicy plain_policy(bool run_code) {
  struct Both {
    Both() { inert.run_code = false; }
    Policy running;
    Policy inert;
  };
  static Immortal<Both> both;
  return {SharedPolicy(), run_code ? &both->running : &both->inert};
}

}  // namespace dlgraft::loader
