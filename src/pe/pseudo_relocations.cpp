#include "pe/pseudo_relocations.h"

#include <algorithm>

namespace dlgraft::pe {
namespace {

std::vector<LinkAddress> sorted_slots_of(std::span<const ImportedDll> imports) {
  std::vector<LinkAddress> slots;
  for (const ImportedDll& dll : imports) {
    for (const Import& import : dll.imports) slots.push_back(import.slot);
  }
  std::ranges::sort(slots);
  return slots;
}

// Two zeros and the version's number, in the shape of an entry.
bool is_list_header(const PseudoRelocation& words) { return words.slot == 0 && words.place == 0 && words.bits == 1; }

}  // namespace

// As in MinGW's runtime, the field is signed, and the result may be either signed or not.
std::optional<uint64_t> PseudoRelocation::applied_to(uint64_t field, uint64_t distance) const {
  if (bits == 64) return field + distance;
  const uint64_t sign = uint64_t{1} << (bits - 1);
  const uint64_t value = (field ^ sign) - sign + distance;
  return value + sign < 3 * sign ? std::optional(value) : std::nullopt;
}

std::vector<ListedPseudoRelocation> find_pseudo_relocations_in_code(const Image& image,
                                                                    std::span<const ImportedDll> imports) {
  const std::vector<LinkAddress> slots = sorted_slots_of(imports);
  const auto is_entry = [&](const PseudoRelocation& entry) {
    return entry.bits >= 8 && entry.bits <= 64 && is_power_of_two(entry.bits) &&
           std::ranges::binary_search(slots, LinkAddress(entry.slot)) &&
           image.is_in_section(LinkAddress(entry.place), entry.width());
  };
  std::vector<ListedPseudoRelocation> found;
  for (const Section& section : image.headers().sections) {
    if (section.is_executable() || section.is_debug_information()) continue;
    const Bytes contents = *image.slice(section.address, section.file_size);
    bool is_in_list = false;
    for (uint64_t offset = 0; const auto words = contents.read<PseudoRelocation>(offset);) {
      const bool is_listed = is_in_list && is_entry(*words);
      if (is_listed && image.headers().is_code(LinkAddress(words->place))) {
        found.push_back({section.address + offset, *words});
      }
      is_in_list = is_listed || is_list_header(*words);
      offset += is_in_list ? sizeof(PseudoRelocation) : sizeof(uint32_t);
    }
  }
  return found;
}

}  // namespace dlgraft::pe
