// Why a group of images cannot be linked, in words. The library's errors and the command's reports share them.
#pragma once

#include "base/function_ref.h"
#include "link/scope.h"

namespace dlgraft::link {

struct Import {
  const Object* importer;
  const elf::Symbol* symbol;
};

// For a library that a search found: the further files of that name which the search would have reached next.
using LaterCopies = FunctionRef<std::vector<std::string>(const Object&)>;

// Where a missing symbol was sought, and where else it may be.
struct LookupContext {
  Objects scope = {};   // where it was sought
  Objects loaded = {};  // everything in the process, in the scope or not
  LaterCopies later_copies;
};

// Its name, its version, and who needs it.
[[gnu::cold]] std::string describe(const Import& import);
// A text for each import: its name and who needs it, then an indented line for each likely cause.
[[gnu::cold]] std::vector<std::string> explain_missing(std::span<const Import> imports, const LookupContext& context);

// For a dependency of the other format than its importer.
[[gnu::cold]] Error wrong_format(Format found);
// For a part of the C library that the host does not have, and that cannot be added to a process.
[[gnu::cold]] Error second_c_runtime(std::string_view soname);
// Fails if the image was built for another C library than its host's.
[[gnu::cold]] Result<void> check_system(const Object& object);
// Gives `cause`, the error for a missing dependency. If the importer was built for another C library and that explains
// the error, it says so.
[[gnu::cold]] Error blame_system(Error cause, const Object& importer, std::string_view dependency);
// For any part of the C library, in a static host that has nothing in its place.
[[gnu::cold]] Error no_export_table(std::string_view soname);
// Appended to the list of missing symbols, in a static host that has an export table.
inline constexpr std::string_view export_table_hint =
    "\n  A static host offers only what dlgraft-static-exports has put in its export table.";
// For a library of a format that the host was linked without.
[[gnu::cold]] Error no_backend(Format format);
// `cause` is the error for the dependency itself.
[[gnu::cold]] Error dependency_error(Error cause, const Requester& requester);
[[gnu::cold]] Error missing_symbols(std::span<const Import> imports, const LookupContext& context);
[[gnu::cold]] Error denied_imports(std::span<const Import> imports);
// For a lookup by name in `scope`, whose first object is the library that was asked. It reads every name in
// the scope, so call it only when the message is wanted.
[[gnu::cold]] Error symbol_not_found(const elf::SymbolQuery& query, Objects scope);

// Fails if `provider`, the dependency that `needed` names, has versions but not this one.
Result<void> check_version(const Object& importer, const elf::Version& needed, const Object& provider,
                           LaterCopies later_copies);

}  // namespace dlgraft::link
