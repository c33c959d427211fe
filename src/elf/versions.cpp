#include "elf/versions.h"

#include <memory>

#include "elf/format.h"
#include "elf/limits.h"

namespace dlgraft::elf {
namespace {

// Links only lead forward, so a list ends; the count keeps lists that share entries from multiplying.
class VersionReader {
 public:
  explicit VersionReader(Bytes strings) : strings_(strings) {}

  // The highest index is not known until the end, so the lists are walked once to size the table and once to fill it.
  template <typename Visit>
  bool walk(Bytes definitions, Bytes needs, const Visit& visit) {
    count_ = 0;
    return walk_definitions(definitions, visit) && walk_needs(needs, visit);
  }

  std::optional<std::string_view> string(uint32_t offset) const { return strings_.c_string(offset); }

 private:
  template <typename Visit>
  bool walk_definitions(Bytes list, const Visit& visit) {
    for (uint64_t at = 0; !list.empty();) {
      const auto entry = list.read<Verdef>(at);
      if (!entry || entry->vd_version != ver_def_current || ++count_ > max_versions) return false;
      const auto name = list.read<Verdaux>(at + entry->vd_aux);
      if (!name) return false;
      // The base entry names the file, not a version.
      if ((entry->vd_flags & ver_flg_base) == 0 && !visit(entry->vd_ndx, name->vda_name, {}, false)) return false;
      if (entry->vd_next == 0) break;
      at += entry->vd_next;
    }
    return true;
  }

  template <typename Visit>
  bool walk_needs(Bytes list, const Visit& visit) {
    for (uint64_t at = 0; !list.empty();) {
      const auto need = list.read<Verneed>(at);
      if (!need || need->vn_version != ver_need_current) return false;
      const auto file = string(need->vn_file);
      if (!file || file->empty()) return false;
      for (uint64_t entry_at = at + need->vn_aux;;) {
        const auto entry = list.read<Vernaux>(entry_at);
        if (!entry || ++count_ > max_versions) return false;
        if (!visit(entry->vna_other, entry->vna_name, *file, (entry->vna_flags & ver_flg_weak) != 0)) return false;
        if (entry->vna_next == 0) break;
        entry_at += entry->vna_next;
      }
      if (need->vn_next == 0) break;
      at += need->vn_next;
    }
    return true;
  }

  Bytes strings_;
  uint32_t count_ = 0;
};

}  // namespace

Versions& Versions::operator=(Versions&& other) noexcept {
  definitions_ = other.definitions_;
  needs_ = other.needs_;
  const Table* const own = table_.load(std::memory_order_relaxed);
  table_.store(other.table_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  other.table_.store(own, std::memory_order_relaxed);
  return *this;
}

uint16_t Versions::index_of_own(std::string_view name, Bytes strings) const {
  walks_.store(walks_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  uint64_t at = 0;
  while (const auto entry = definitions_.read<Verdef>(at)) {
    const auto first = definitions_.read<Verdaux>(at + entry->vd_aux);
    const auto stored = first ? strings.slice(first->vda_name, name.size() + 1) : std::nullopt;
    // An image's versions differ at their ends.
    if (stored && stored->as_text().back() == '\0' &&
        (name.empty() || stored->as_text()[name.size() - 1] == name.back()) && stored->as_text().starts_with(name) &&
        (entry->vd_flags & ver_flg_base) == 0) {
      return entry->vd_ndx;
    }
    if (entry->vd_next == 0) break;
    at += entry->vd_next;
  }
  return 0;
}

Result<void> Versions::check(Bytes strings) const {
  if (!table(strings).is_sound) return bad_image("its symbol version tables are damaged");
  return {};
}

[[gnu::noinline]] const Versions::Table& Versions::read(Bytes strings) const {
  VersionReader reader(strings);
  auto made = std::make_unique<Table>();
  arena::Vector<Version>& versions = made->versions;
  size_t size = 0;
  const auto measure = [&](uint16_t index, uint32_t, std::string_view, bool) {
    size = std::max<size_t>(size, (index & versym_version) + 1);
    return true;
  };
  const auto store = [&](uint16_t index, uint32_t name_offset, std::string_view file, bool is_weak) {
    const auto name = reader.string(name_offset);
    const size_t place = index & versym_version;
    if (!name || place >= versions.size()) return false;
    if (place > ver_ndx_global) versions[place] = {*name, file, is_weak, (index & versym_hidden) != 0};
    return true;
  };
  if (reader.walk(definitions_, needs_, measure)) {
    versions.resize(size);
    made->is_sound = reader.walk(definitions_, needs_, store);
  }
  if (!made->is_sound) versions.clear();
  const Table* first = nullptr;
  return table_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
}

}  // namespace dlgraft::elf
