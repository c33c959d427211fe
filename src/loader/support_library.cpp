#include "loader/support_library.h"

#include "loader/state.h"
#include "loader/transaction.h"

namespace dlgraft::loader {

// The host's own copy takes no file. Any other goes into a namespace of its own, where it cannot stand in for a
// plugin's library of that name, and no plugin's symbols for its own.
Result<Library*> load_support_library(std::string_view soname, const Policy& asker) {
  const auto policy = std::make_shared<Policy>();
  policy->opens_files = false;
  if (auto hosts = load_by_name({.space = &namespaces().the_system(), .policy = policy, .keeps = true}, soname)) {
    return hosts;
  }
  policy->provider = asker.provider;
  policy->opens_files = asker.opens_files;
  policy->uses_memfd = asker.uses_memfd;
  const NamespaceRef space = namespaces().create();
  return load_by_name({.space = space.get(), .policy = policy, .keeps = true, .opens_archives = false}, soname);
}

}  // namespace dlgraft::loader
