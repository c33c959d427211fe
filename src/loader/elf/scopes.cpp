#include "loader/elf/scopes.h"

#include "loader/elf/backend.h"
#include "loader/elf/mapped_library.h"
#include "loader/namespace.h"
#include "runtime/state.h"

namespace dlgraft::loader {
namespace {

FirstMade<Attachment>& elf_attachment_of(Registry& registry) {
  return registry.attachments[static_cast<size_t>(link::Format::elf)];
}

[[gnu::noinline]] bool needs_provided_library(link::Objects group, const link::ImportPolicy& policy) {
  const auto is_provided = [&](const elf::Dependency& dependency) { return policy.provides(dependency.name); };
  return std::ranges::any_of(group, [&](const link::Object* object) {
    return std::ranges::any_of(object->image.dynamic().dependencies, is_provided);
  });
}

}  // namespace

GlobalTables& GlobalTables::of(Registry& registry) {
  FirstMade<Attachment>& tables = elf_attachment_of(registry);
  return static_cast<GlobalTables&>(tables.get() ? *tables.get() : tables.offer(std::make_unique<GlobalTables>()));
}

bool GlobalTables::find_promoted(Registry& registry, FunctionRef<bool(const link::Object&)> visit) {
  if (elf_attachment_of(registry).get() == nullptr) return false;
  for (const Promotion* place = of(registry).first_promoted_; place != nullptr; place = place->next) {
    if (visit(*place->object)) return true;
  }
  return false;
}

void GlobalTables::promote(const link::Object& object, std::unique_ptr<Promotion>* owner) {
  std::atomic<Promotion*>* link = &first_promoted_;
  for (; *link != nullptr; link = &link->load()->next) {
    if (link->load()->object == &object) return;
  }
  if (owner == nullptr) owner = &lasting_promotions_.emplace_back();
  owner->reset(new Promotion{{}, &object});
  *link = owner->get();
}

void GlobalTables::remove(const Promotion& promotion) noexcept {
  std::atomic<Promotion*>* link = &first_promoted_;
  while (*link != nullptr && *link != &promotion) link = &link->load()->next;
  if (*link != nullptr) *link = promotion.next.load();
}

link::ObjectList global_scope_of(Namespace& space, bool run_code) {
  const link::Objects host = startup_modules().global_scope();
  link::ObjectList scope;
  scope.reserve(host.size() + 8);
  for (const link::Object* object : host) {
    if (space.sees_host() || is_taken_from_host(object->role)) scope.push_back(object);
  }
  GlobalTables::find_promoted(space.registry(run_code), [&](const link::Object& object) {
    scope.push_back(&object);
    return false;
  });
  return scope;
}

link::ObjectList scope_of(MappedLibrary& library, link::Objects group) {
  link::ObjectList scope = global_scope_of(library.space(), library.runs_code());
  if (library.space().sees_host() && !library.binds_deep()) {
    const size_t global_count = scope.size();
    for (const link::Object* object : group) {
      if (std::ranges::count(link::Objects(scope).first(global_count), object) == 0) scope.push_back(object);
    }
    return scope;
  }
  if (!library.space().sees_host()) {
    // A libstdc++ that is shared comes first as it does for the host, so that there is one of each of its objects.
    for (const link::Object* object : group) {
      if (object->module.is_host()) scope.insert(scope.begin(), object);
    }
  }
  scope.insert(library.binds_deep() ? scope.begin() : scope.end(), group.begin(), group.end());
  if (!library.policy()->imports.provided_libraries.empty() &&
      needs_provided_library(group, library.policy()->imports)) {
    const link::Objects host = startup_modules().global_scope();
    scope.insert(scope.end(), host.begin(), host.end());
  }
  return link::without_repeats(std::move(scope));
}

link::ObjectList scope_of(MappedLibrary& library) { return scope_of(library, library.root().copy_of_group()); }

link::ObjectList running_scope_of(MappedLibrary& library) {
  link::ObjectList scope = scope_of(library);
  if ((library.image.dynamic().flags & elf::df_symbolic) != 0 && !library.binds_deep()) {
    scope.insert(scope.begin(), &library);
  }
  if (!library.is_in_later_groups()) return scope;
  runtime::state.images.find([&](const runtime::ImageEntry& entry) {
    const ElfLibrary& user = ElfLibrary::of(*entry.object);
    if (user.is_in(&library.space()) && user.is_registered() && user.has_group() &&
        std::ranges::find(user.group(), &library) != user.group().end()) {
      scope.insert(scope.end(), user.group().begin(), user.group().end());
    }
    return false;
  });
  return scope;
}

}  // namespace dlgraft::loader
