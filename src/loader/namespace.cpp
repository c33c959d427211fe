#include "loader/namespace.h"

namespace dlgraft::loader {
namespace {

constexpr Namespace::Id system_id = -2;

constinit Namespace::Id last_id = 0;
constinit uint64_t last_load_order = 0;

std::map<Namespace::Id, Namespace*>& created() {
  static Immortal<std::map<Namespace::Id, Namespace*>> by_id;
  return *by_id;
}

int64_t rank_of(const Library& library) {
  const auto order = static_cast<int64_t>(library.life.load_order);
  return library.origin() == DLGRAFT_ORIGIN_MEMORY ? -order : order;
}

std::array<uint64_t, 4> key_of(const link::FileKey& key, uint64_t load_order) {
  return {key.file.inode, key.file.device, key.offset.value, load_order};
}

}  // namespace

Library* Registry::find_by_name(std::string_view name) const {
  const auto found = by_name_.lower_bound(std::pair(name, INT64_MIN));
  return found != by_name_.end() && found->first.name == name ? found->second : nullptr;
}

Library* Registry::find_by_file(const link::Source& source) const {
  const auto key = source.key();
  if (!key) return nullptr;
  for (auto found = by_file_.lower_bound(key_of(*key, 0)); found != by_file_.end(); ++found) {
    const Library::Life& life = found->second->life;
    if (!life.file || life.file->key != *key) break;
    const os::FileInfo& now = source.file_info();
    if (life.pins_inode || (life.file->size == now.size && life.file->modified_ns == now.modified_ns)) {
      return found->second;
    }
  }
  return nullptr;
}

void Registry::add_name(Library& library, std::string_view name) {
  std::vector<std::string>& names = library.life.names;
  if (name.empty() || std::ranges::find(names, name) != names.end()) return;
  by_name_.emplace(NameKey{names.emplace_back(name), rank_of(library)}, &library);
}

void Registry::add_file(Library& library, const link::Source& source) {
  const auto& file = library.life.file = source.stamp();
  if (file) by_file_.emplace(key_of(file->key, library.life.load_order), &library);
}

void Registry::remove(Library& library) noexcept {
  library.unregister();
  if (!std::exchange(library.life.is_registered, false)) return;
  for (const std::string_view name : library.life.names) {
    const auto found = by_name_.find(std::pair(name, rank_of(library)));
    if (found != by_name_.end()) by_name_.erase(found);
  }
  if (library.life.file) by_file_.erase(key_of(library.life.file->key, library.life.load_order));
}

Namespace& Namespace::the_default() {
  static Immortal<Namespace> space(0);
  return *space;
}

Namespace& Namespace::the_system() {
  static Immortal<Namespace> space(system_id);
  return *space;
}

Namespace& Namespace::create() {
  std::unique_ptr<Namespace> space(new Namespace(++last_id));
  created().emplace(space->id_, space.get());
  return *space.release();
}

Namespace* Namespace::find(Id id) {
  if (id == 0) return &the_default();
  const auto found = created().find(id);
  return found != created().end() && found->second->references != 0 ? found->second : nullptr;
}

void Namespace::for_each(FunctionRef<void(Namespace&)> visit) {
  visit(the_system());
  visit(the_default());
  for (const auto& [id, space] : created()) visit(*space);
}

uint64_t Namespace::newest_load_order() { return last_load_order; }

Library& Namespace::adopt(std::unique_ptr<Library> library, SharedPolicy policy) {
  library->space_ = this;
  library->policy_ = std::move(policy);
  library->life.load_order = ++last_load_order;
  return *libraries_.emplace_hint(libraries_.end(), last_load_order, std::move(library))->second;
}

Library* Namespace::disown(Library& library) noexcept {
  Library* owned = libraries_.extract(library.life.load_order).mapped().release();
  delete_if_unused();
  return owned;
}

void Namespace::delete_if_unused() noexcept {
  if (references != 0 || !libraries_.empty()) return;
  created().erase(id_);
  delete this;
}

}  // namespace dlgraft::loader
