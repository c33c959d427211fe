#include "link/import_policy.h"

#include <algorithm>

#include "base/text.h"
#include "os/glob.h"

namespace dlgraft::link {
namespace {

bool is_compiler_support(std::string_view symbol) {
  constexpr std::string_view prefixes =
      "__cxa_ __stack_chk_ __tls_get_addr __gmon_start__ _ITM_ _Unwind_ __gxx_personality __gcc_personality "
      "_dl_find_object __getauxval _Jv_RegisterClasses __register_frame __deregister_frame";
  for (std::string_view rest = prefixes; !rest.empty();) {
    if (symbol.starts_with(take_field(rest, " "))) return true;
  }
  return false;
}

}  // namespace

bool ImportPolicy::binds_alike(const ImportPolicy& other, const elf::SymbolTable& table,
                               FunctionRef<bool(std::string_view name)> is_from_host) const {
  for (const elf::Symbol& symbol : table.all()) {
    const std::string_view name = table.name_of(symbol);
    if (name.empty()) continue;
    const auto address = defined(name);
    if (address != other.defined(name)) return false;
    if (address || elf::is_defined(symbol)) continue;
    if (resolver != other.resolver || (is_from_host(name) && allows(name) != other.allows(name))) return false;
  }
  return true;
}

[[gnu::noinline]] bool ImportPolicy::has_provided(std::string_view soname) const {
  return provided_libraries.contains(soname);
}

std::optional<void*> ImportPolicy::defined(std::string_view name) const {
  const auto found = symbols.find(name);
  return found != symbols.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<void*> ImportPolicy::supplied(std::string_view name, std::string_view version,
                                            const char* importer) const {
  if (const auto address = defined(name); address || resolver.function == nullptr) return address;
  void* address =
      resolver.function(arena::String(name).c_str(), version.empty() ? nullptr : arena::String(version).c_str(),
                        importer, resolver.context);
  return address != nullptr ? std::optional(address) : std::nullopt;
}

bool ImportPolicy::allows(std::string_view name) const {
  if (!allow_list || is_compiler_support(name)) return true;
  const arena::String terminated(name);
  return std::ranges::any_of(
      *allow_list, [&](const std::string& glob) { return os::matches_glob(glob.c_str(), terminated.c_str()); });
}

}  // namespace dlgraft::link
