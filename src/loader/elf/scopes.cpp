#include "loader/elf/scopes.h"

#include "loader/elf/backend.h"
#include "loader/elf/mapped_library.h"
#include "loader/namespace.h"

namespace dlgraft::loader {
namespace {

std::unique_ptr<Attachment>& elf_attachment_of(Registry& registry) {
  return registry.attachments[static_cast<size_t>(link::Format::elf)];
}

}  // namespace

GlobalTables& GlobalTables::of(Registry& registry) {
  std::unique_ptr<Attachment>& tables = elf_attachment_of(registry);
  if (!tables) tables = std::make_unique<GlobalTables>();
  return static_cast<GlobalTables&>(*tables);
}

link::ObjectList global_scope_of(Namespace& space, bool run_code) {
  const link::Objects host = known_host().global_scope();
  Registry& registry = space.registry(run_code);
  const auto promoted =
      elf_attachment_of(registry) ? link::Objects(GlobalTables::of(registry).promoted) : link::Objects();
  link::ObjectList scope;
  scope.reserve(host.size() + promoted.size() + 8);
  for (const link::Object* object : host) {
    if (space.sees_host() || is_always_shared(object->role)) scope.push_back(object);
  }
  scope.insert(scope.end(), promoted.begin(), promoted.end());
  return scope;
}

link::ObjectList scope_of(MappedLibrary& library) {
  library.root().prepare_for_lookups();
  const link::Objects group = library.root().group();
  link::ObjectList scope = global_scope_of(library.space(), library.runs_code());
  if (!library.space().sees_host()) {
    // A libstdc++ that is shared comes first as it does for the host, so that there is one of each of its objects.
    for (const link::Object* object : group) {
      if (object->module.is_host()) scope.insert(scope.begin(), object);
    }
  }
  scope.insert(library.binds_deep() ? scope.begin() : scope.end(), group.begin(), group.end());
  return link::without_repeats(std::move(scope));
}

link::ObjectList running_scope_of(MappedLibrary& library) {
  link::ObjectList scope = scope_of(library);
  if (!library.has_users()) return scope;
  for (const auto& [order, other] : library.space().libraries()) {
    const ElfLibrary* user = ElfLibrary::from(other.get());
    if (user == nullptr || user == &library.root() || !user->is_registered() || !user->has_group()) continue;
    if (std::ranges::find(user->group(), &library) == user->group().end()) continue;
    scope.insert(scope.end(), user->group().begin(), user->group().end());
  }
  return scope;
}

}  // namespace dlgraft::loader
