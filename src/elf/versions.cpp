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
      if ((entry->vd_flags & ver_flg_base) == 0 && !visit(entry->vd_ndx, name->vda_name, entry->vd_hash, {}, false))
        return false;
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
        if (!visit(entry->vna_other, entry->vna_name, entry->vna_hash, *file, (entry->vna_flags & ver_flg_weak) != 0))
          return false;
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
  needed_.swap(other.needed_);
  first_needed_ = other.first_needed_;
  const Table* const own = table_.load(std::memory_order_relaxed);
  table_.store(other.table_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  other.table_.store(own, std::memory_order_relaxed);
  return *this;
}

// The first pass compares hashes, which spares reading the other versions' names. The second compares every name,
// because a static host's versions have no hashes, and a file whose names were patched has wrong ones.
uint16_t Versions::seek_own(const Version& wanted, Bytes strings) const {
  if (definitions_.size() < sizeof(Verdef)) return 0;
  for (const bool trusts_hash : {true, false}) {
    for (uint64_t at = 0; at <= definitions_.size() - sizeof(Verdef);) {
      Verdef entry;
      std::memcpy(&entry, definitions_.data() + at, sizeof entry);
      if ((entry.vd_hash == wanted.hash || !trusts_hash) && (entry.vd_flags & ver_flg_base) == 0) [[unlikely]] {
        const auto first = definitions_.read<Verdaux>(at + entry.vd_aux);
        if (first && strings.has_c_string(first->vda_name, wanted.name)) return entry.vd_ndx;
      }
      if (entry.vd_next == 0) break;
      at += entry.vd_next;
    }
  }
  return 0;
}

Versions::~Versions() { delete table_.load(std::memory_order_relaxed); }

Result<void> Versions::check(Bytes strings) {
  VersionReader reader(strings);
  const bool ends_all_names = strings.as_text().ends_with('\0');
  size_t first = SIZE_MAX;
  size_t end = 0;
  const auto measure = [&](uint16_t index, uint32_t name_offset, uint32_t, std::string_view file, bool) {
    if (const size_t place = index & versym_version; !file.empty() && place > ver_ndx_global) {
      first = std::min(first, place);
      end = std::max(end, place + 1);
    }
    return ends_all_names ? name_offset < strings.size() : reader.string(name_offset).has_value();
  };
  const auto store = [&](uint16_t index, uint32_t name_offset, uint32_t hash, std::string_view file, bool is_weak) {
    if (const size_t place = (index & versym_version) - first; place < needed_.size()) {
      needed_[place] = {reader.string(name_offset).value_or(""), file, hash, is_weak, (index & versym_hidden) != 0};
    }
    return true;
  };
  if (!reader.walk(definitions_, needs_, measure)) return bad_image("its symbol version tables are damaged");
  if (end == 0) return {};
  needed_ = arena::Vector<Version>(end - first);
  first_needed_ = first;
  reader.walk({}, needs_, store);
  return {};
}

const Version* Versions::in_table(size_t index, Bytes strings) const {
  const std::span<const Version> known = all(strings);
  return index < known.size() && !known[index].name.empty() ? &known[index] : nullptr;
}

[[gnu::noinline]] const Versions::Table& Versions::read(Bytes strings) const {
  VersionReader reader(strings);
  auto made = std::make_unique<Table>();
  arena::Vector<Version>& versions = made->versions;
  size_t size = 0;
  const auto measure = [&](uint16_t index, uint32_t, uint32_t, std::string_view, bool) {
    size = std::max<size_t>(size, (index & versym_version) + 1);
    return true;
  };
  const auto store = [&](uint16_t index, uint32_t name_offset, uint32_t hash, std::string_view file, bool is_weak) {
    const auto name = reader.string(name_offset);
    const size_t place = index & versym_version;
    if (!name || place >= versions.size()) return false;
    if (place > ver_ndx_global) versions[place] = {*name, file, hash, is_weak, (index & versym_hidden) != 0};
    return true;
  };
  if (reader.walk(definitions_, needs_, measure)) {
    versions.resize(size);
    if (!reader.walk(definitions_, needs_, store)) versions.clear();
  }
  const Table* first = nullptr;
  return table_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
}

}  // namespace dlgraft::elf
