#include "link/ld_cache.h"

#include <algorithm>

namespace dlgraft::link {
namespace {

constexpr std::string_view magic = "glibc-ld.so.cache1.1";
constexpr std::string_view old_magic = "ld.so-1.7.0";
constexpr uint64_t names_hwcaps_folder = uint64_t{1} << 62;
constexpr uint32_t hwcaps_section_tag = 1;

struct Header {
  char magic[20];
  uint32_t entry_count;
  uint32_t strings_size;
  uint32_t flags;
  uint32_t extensions_at;
  uint32_t unused[3];
};

struct ExtensionSection {
  uint32_t tag;
  uint32_t flags;
  uint32_t offset;
  uint32_t size;
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

uint64_t take_number(std::string_view& text) {
  uint64_t number = 0;
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) number = number * 10 + (text[0] & 0xf);
  return number;
}

// ldconfig's order: runs of digits compare as numbers, and come after any other character.
[[gnu::noinline]] bool sorts_before_by_numbers(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) != is_digit(b[0])) return is_digit(b[0]);
    if (is_digit(a[0])) {
      const uint64_t first = take_number(a);
      const uint64_t second = take_number(b);
      if (first != second) return first < second;
    } else if (a[0] != b[0]) {
      return a[0] < b[0];
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return !b.empty();
}

// The same for a `b` that runs on past its terminator. Nearly all names differ before either has a digit.
bool sorts_before(std::string_view a, Bytes b) {
  const std::string_view text = b.as_text();
  for (size_t at = 0; at < a.size() && at < text.size() && !is_digit(a[at]) && !is_digit(text[at]); ++at) {
    if (a[at] != text[at]) return text[at] != '\0' && a[at] < text[at];
  }
  return sorts_before_by_numbers(a, b.c_string(0).value_or(""));
}

}  // namespace

LdCache::LdCache(Bytes file) : file_(file), bytes_(file) {
  if (file.as_text().starts_with(old_magic)) {
    // The current format follows the old one's header of 16 bytes and its entries of 12.
    bytes_ = file.from(align_up(16 + uint64_t{file.read<uint32_t>(12).value_or(0)} * 12, alignof(Entry)));
  }
  const auto header = bytes_.read<Header>(0);
  if (!header || !bytes_.as_text().starts_with(magic)) return;
  entries_ = bytes_.array<Entry>(sizeof(Header), header->entry_count).value_or(std::span<const Entry>());
  extensions_at_ = header->extensions_at;
}

std::string_view LdCache::hwcaps_folder(uint32_t index) const {
  const Bytes extensions = file_.from(extensions_at_);
  const auto sections = extensions.array<ExtensionSection>(8, extensions.read<uint32_t>(4).value_or(0));
  for (const ExtensionSection& section : sections.value_or(std::span<const ExtensionSection>())) {
    if (section.tag != hwcaps_section_tag) continue;
    const auto offset = file_.slice(section.offset, section.size).value_or(Bytes()).read<uint32_t>(uint64_t{index} * 4);
    return offset ? string(*offset) : "";
  }
  return {};
}

std::string_view LdCache::find(std::string_view name, const arch::Architecture& architecture,
                               std::span<const std::string_view> hwcaps) const {
  // The entries are in descending order.
  auto entry = std::partition_point(entries_.begin(), entries_.end(),
                                    [&](const Entry& other) { return sorts_before(name, bytes_.from(other.name)); });
  std::string_view best;
  size_t best_rank = hwcaps.size() + 1;
  for (; entry != entries_.end() && string(entry->name) == name; ++entry) {
    if (entry->flags != architecture.ld_cache_flags) continue;
    size_t rank = hwcaps.size();
    if (entry->hwcaps != 0) {
      if ((entry->hwcaps & names_hwcaps_folder) == 0) continue;
      const auto folder = std::ranges::find(hwcaps, hwcaps_folder(static_cast<uint32_t>(entry->hwcaps)));
      if (folder == hwcaps.end()) continue;
      rank = static_cast<size_t>(folder - hwcaps.begin());
    }
    if (rank < best_rank) {
      best_rank = rank;
      best = string(entry->path);
    }
  }
  return best;
}

}  // namespace dlgraft::link
