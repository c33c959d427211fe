#include "loader/registry.h"

#include <algorithm>

#include "loader/library.h"

namespace dlgraft::loader {
namespace {

int64_t rank_of(const Library& library) {
  const auto order = static_cast<int64_t>(library.load_order());
  return library.origin() == DLGRAFT_ORIGIN_MEMORY ? -order : order;
}

std::array<uint64_t, 4> key_of(const link::FileKey& key, uint64_t load_order) {
  return {key.file.inode, key.file.device, key.offset.value, load_order};
}

}  // namespace

Library* Registry::find_by_name(std::string_view name) const {
  auto found = by_name_.lower_bound(std::pair(name, INT64_MIN));
  while (found != by_name_.end() && found->second->is_hidden_) ++found;
  return found != by_name_.end() && found->first.name == name ? found->second : nullptr;
}

Library* Registry::find_by_file(const std::optional<link::FileStamp>& now) const {
  if (!now) return nullptr;
  for (auto found = by_file_.lower_bound(key_of(now->key, 0)); found != by_file_.end(); ++found) {
    Library& library = *found->second;
    const link::FileStamp& then = *library.file_;
    if (then.key != now->key) break;
    if (library.is_hidden_) continue;
    if (library.pins_inode_ || (then.size == now->size && then.modified_ns == now->modified_ns)) return &library;
  }
  return nullptr;
}

bool Registry::has_linked_copy(const Library& library) const {
  if (!library.file_) return false;
  for (auto found = by_file_.lower_bound(key_of(library.file_->key, 0)); found != by_file_.end(); ++found) {
    const Library& other = *found->second;
    if (other.file_->key != library.file_->key) break;
    if (other.is_linked() && other.file_ == library.file_) return true;
  }
  return false;
}

void Registry::set_hidden(Library& library, bool is_hidden) { library.is_hidden_ = is_hidden; }

void Registry::add_name(Library& library, std::string_view name) {
  const auto has_name = [&](NameTable::iterator entry) { return entry->first.name == name; };
  if (name.empty() || std::ranges::any_of(library.names_, has_name)) return;
  if (library.names_.size() == library.names_.capacity()) library.names_.reserve(2 * library.names_.size() + 2);
  library.names_.push_back(by_name_.emplace(NameKey{arena::String(name), rank_of(library)}, &library).first);
}

void Registry::add_file(Library& library, const link::Source& source) {
  library.file_ = source.stamp();
  if (library.file_) by_file_.emplace(key_of(library.file_->key, library.load_order_), &library);
}

void Registry::remove(Library& library) noexcept {
  const bool was_registered = library.is_registered_.exchange(false);
  library.unregister();
  if (!was_registered) return;
  for (const NameTable::iterator entry : std::exchange(library.names_, {})) by_name_.erase(entry);
  if (library.file_) by_file_.erase(key_of(library.file_->key, library.load_order_));
}

}  // namespace dlgraft::loader
