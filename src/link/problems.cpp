#include "link/problems.h"

#include <cxxabi.h>

#include <cstdlib>

namespace dlgraft::link {
namespace {

std::string describe(const Import& import) {
  const elf::SymbolTable& symbols = import.importer->image.symbols();
  const std::string_view name = symbols.name_of(*import.symbol);
  const std::string readable = demangle(name);
  std::string text = printable(readable);
  if (readable != name) append(text, " [", Untrusted{name}, "]");
  if (const elf::Version* version = symbols.version_of(*import.symbol)) {
    append(text, " (version ", Untrusted{version->name}, ")");
  }
  return concat(text, ", needed by ", Untrusted{import.importer->path});
}

}  // namespace

std::string demangle(std::string_view name) {
  std::string text(name);
  if (!name.starts_with("_Z")) return text;
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr),
                                                        std::free);
  return readable ? readable.get() : text;
}

Error dependency_error(Error cause, const Requester& requester) {
  if (cause.code == DLGRAFT_ERROR_FILE_NOT_FOUND) cause.code = DLGRAFT_ERROR_MISSING_DEPENDENCY;
  for (const Requester* above = &requester; above != nullptr && !above->is_program; above = above->parent.get()) {
    append(cause.message, above == &requester ? "\n  It is needed by " : ", which is needed by ",
           Untrusted{above->name});
  }
  return cause;
}

Error missing_symbols(std::span<const Import> imports, const Surroundings& surroundings) {
  Error error =
      fail(DLGRAFT_ERROR_UNRESOLVED_IMPORT, imports.size(), " undefined symbol", imports.size() > 1 ? "s:" : ":");
  for (const Import& import : imports) {
    append(error.message, "\n  ", describe(import));
    const elf::SymbolQuery query(import.importer->image.symbols().name_of(*import.symbol));
    if (const Definition elsewhere = find_in(surroundings.loaded, query)) {
      append(error.message, "\n    ", Untrusted{elsewhere.object->path}, " has one, but is not in its scope");
    }
  }
  return error;
}

Error denied_imports(std::span<const Import> imports) {
  Error error = fail(DLGRAFT_ERROR_IMPORT_DENIED, imports.size(), imports.size() > 1 ? " imports are" : " import is",
                     " not on the allow-list:");
  for (const Import& import : imports) append(error.message, "\n  ", describe(import));
  return error;
}

Error symbol_not_found(const elf::SymbolQuery& query, Objects scope) {
  Error error = fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, "undefined symbol: ", Untrusted{query.name});
  if (query.version != nullptr) append(error.message, ", version ", Untrusted{query.version->name});
  return scope.empty() ? error : std::move(error).about(scope.front()->path);
}

Result<void> check_version(const Object& importer, const elf::Version& needed, const Object& provider) {
  const elf::Version* newest = nullptr;
  for (const elf::Version& version : provider.image.symbols().versions()) {
    if (version.name.empty() || !version.file.empty()) continue;
    if (version.name == needed.name) return {};
    newest = &version;
  }
  if (newest == nullptr || needed.is_weak) return {};
  return fail(DLGRAFT_ERROR_VERSION_NOT_FOUND, Untrusted{importer.path}, " needs version ", Untrusted{needed.name},
              " of ", Untrusted{needed.file}, ", but the newest in ", Untrusted{provider.path}, " is ",
              Untrusted{newest->name});
}

}  // namespace dlgraft::link
