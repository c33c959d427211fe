#include "loader/zlib.h"

#include "loader/state.h"
#include "loader/transaction.h"
#include "platform/platform.h"

namespace dlgraft::loader {
namespace {

// The host's own copy takes no file. Any other goes into a namespace of its own, where it cannot stand in for a
// plugin's zlib, and no plugin's symbols for its own.
Result<Library*> find_zlib(const Policy& asker) {
  const std::string_view name = platform::native_profile().zlib;
  const auto policy = std::make_shared<Policy>();
  policy->opens_files = false;
  if (auto hosts = load_by_name({.space = &namespaces().the_system(), .policy = policy, .keeps = true}, name)) {
    return hosts;
  }
  policy->provider = asker.provider;
  policy->opens_files = asker.opens_files;
  policy->uses_memfd = asker.uses_memfd;
  const NamespaceRef space = namespaces().create();
  return load_by_name({.space = space.get(), .policy = policy, .keeps = true, .opens_archives = false}, name);
}

}  // namespace

Result<void> load_zlib(const Policy& policy, std::string_view need) {
  if (!state.zlib) state.zlib = linked_zlib();
  if (state.zlib) return {};
  auto library = find_zlib(policy);
  if (!library && library.error().code == DLGRAFT_ERROR_OUT_OF_MEMORY) return library.take_failure();
  if (library) {
    const auto find = [&](const char* name) { return (*library)->find_symbol(name, nullptr).value_or(nullptr); };
    state.zlib = {find("inflateInit2_"), find("inflate"), find("inflateEnd")};
    if (state.zlib) return {};
  }
  return fail(DLGRAFT_ERROR_UNSUPPORTED, need,
              "\n  An entry that is stored, as by `dlgraft bundle` or `zip -0`, needs no zlib.\n  ",
              library ? concat(Untrusted{(*library)->path()}, ": it has no inflate") : library.error().message);
}

}  // namespace dlgraft::loader
