#include "loader/namespace.h"

#include "loader/state.h"

namespace dlgraft::loader {

Library& Namespace::adopt(std::unique_ptr<Library> library, SharedPolicy policy) {
  const uint64_t order = library->load_order_ = ++state.newest_load_order;
  library->space_ = this;
  library->policy_ = std::move(policy);
  return *libraries_.emplace_hint(libraries_.end(), order, std::move(library))->second;
}

Library* Namespace::disown(Library& library) noexcept {
  Library* owned = libraries_.extract(library.load_order_).mapped().release();
  delete_if_unused();
  return owned;
}

void Namespace::delete_if_unused() noexcept {
  if (references_ != 0 || !libraries_.empty()) return;
  namespaces().created_.erase(id_);
  delete this;
}

NamespaceRef Namespaces::create() {
  std::unique_ptr<Namespace> space(new Namespace(++last_id_));
  created_.emplace(space->id_, space.get());
  return NamespaceRef::adopt(space.release());
}

NamespaceRef Namespaces::find(Namespace::Id id) {
  if (id == default_.id_) return NamespaceRef(&default_);
  const auto found = created_.find(id);
  return NamespaceRef(found != created_.end() && found->second->references_ != 0 ? found->second : nullptr);
}

void for_each_library(FunctionRef<void(Library&)> visit) {
  if (!state.has_tables()) return;
  const auto visit_all_in = [&](const Namespace& space) {
    for (const auto& [order, library] : space.libraries()) visit(*library);
  };
  visit_all_in(namespaces().system_);
  visit_all_in(namespaces().default_);
  for (const auto& [id, space] : namespaces().created_) visit_all_in(*space);
}

}  // namespace dlgraft::loader
