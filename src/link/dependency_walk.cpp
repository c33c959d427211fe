#include "link/dependency_walk.h"

#include "link/bridging.h"
#include "link/problems.h"

namespace dlgraft::link {

Result<void> DependencyWalk::walk() {
  while (visited_ < added_.size()) DLGRAFT_TRY(visit(*added_[visited_++]));
  return {};
}

Result<void> DependencyWalk::find_needed(Object& importer) {
  const std::span<const elf::Dependency> entries = importer.image.dynamic().dependencies;
  importer.needed.reserve(entries.size());
  importer.module.expect_dependencies(entries.size());
  for (const auto& [name, kind] : entries) {
    auto found = find(name, importer.module);
    importer.needed.push_back(found && *found != nullptr ? (*found)->as_elf() : nullptr);
    if (found) {
      if (*found != nullptr) importer.module.add_dependency(**found);
      continue;
    }
    const bool is_optional =
        kind == elf::DependencyKind::optional_filtee && found.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND;
    DLGRAFT_TRY(on_missing(importer.module, name, !is_optional, blame_system(found.take_error(), importer, name)));
  }
  return importer.crossing != bridge::Crossing::none ? find_implied(importer) : Result<void>();
}

// Adds the bridge's implied_dependencies(). One that does not exist is no error, as the image may import nothing from
// it.
[[gnu::cold]] Result<void> DependencyWalk::find_implied(Object& importer) {
  for (const std::string_view name : implied_dependencies(importer)) {
    auto found = name.empty() ? nullptr : find(name, importer.module);
    if (!found) {
      const bool is_required = found.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND;
      DLGRAFT_TRY(on_missing(importer.module, name, is_required, found.take_error()));
    } else if (*found != nullptr) {
      importer.module.add_dependency(**found);
    }
  }
  return {};
}

Result<Module*> DependencyWalk::find(std::string_view name, Module& importer) {
  if (name.empty()) return bad_image("a dependency has no name");
  DLGRAFT_TRY_ASSIGN(Module* const found, locate(name, importer));
  if (found != nullptr && found->format() != importer.format())
    return wrong_format(found->format()).about(found->path());
  return found;
}

Result<void> DependencyWalk::check_depth(const Module& module) {
  if (module.requester()->depth <= max_dependency_depth) return {};
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it lies deeper among the dependencies than the limit of ",
              max_dependency_depth);
}

Result<void> DependencyWalk::on_missing(Module& importer, std::string_view /*name*/, bool is_required, Error cause) {
  return is_required ? dependency_error(std::move(cause), *importer.requester()) : Result<void>();
}

}  // namespace dlgraft::link
