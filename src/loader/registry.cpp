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
  const auto found = by_name_.lower_bound(std::pair(name, INT64_MIN));
  return found != by_name_.end() && found->first.name == name ? found->second : nullptr;
}

Library* Registry::find_by_file(const link::Source& source) const {
  const auto key = source.key();
  if (!key) return nullptr;
  for (auto found = by_file_.lower_bound(key_of(*key, 0)); found != by_file_.end(); ++found) {
    Library& library = *found->second;
    const link::FileStamp& then = *library.file_;
    if (then.key != *key) break;
    const os::FileInfo& now = source.file_info();
    if (library.pins_inode_ || (then.size == now.size && then.modified_ns == now.modified_ns)) return &library;
  }
  return nullptr;
}

void Registry::add_name(Library& library, std::string_view name) {
  if (name.empty() || std::ranges::find(library.names_, name) != library.names_.end()) return;
  by_name_.emplace(NameKey{library.names_.emplace_back(name), rank_of(library)}, &library);
}

void Registry::add_file(Library& library, const link::Source& source) {
  library.file_ = source.stamp();
  if (library.file_) by_file_.emplace(key_of(library.file_->key, library.load_order_), &library);
}

void Registry::remove(Library& library) noexcept {
  library.unregister();
  if (!std::exchange(library.is_registered_, false)) return;
  for (const std::string_view name : library.names_) {
    const auto found = by_name_.find(std::pair(name, rank_of(library)));
    if (found != by_name_.end()) by_name_.erase(found);
  }
  if (library.file_) by_file_.erase(key_of(library.file_->key, library.load_order_));
}

}  // namespace dlgraft::loader
