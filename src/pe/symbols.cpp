#include "pe/symbols.h"

#include "pe/exports.h"

namespace dlgraft::pe {

std::vector<NamedAddress> exported_names(const Image& image) {
  std::vector<NamedAddress> names;
  const auto exports = Exports::read(image);
  if (const auto all = exports ? exports->list() : std::vector<NamedExport>()) {
    for (const NamedExport& entry : *all) {
      if (entry.forwarder.empty() && !entry.name.empty()) names.push_back({entry.address, std::string(entry.name)});
    }
  }
  return names;
}

std::vector<NamedAddress> functions_in_symbol_table(const Headers& headers, Bytes table) {
  constexpr size_t longest_name = 1024;
  const Bytes strings = table.from(uint64_t{headers.symbol_count} * sizeof(CoffSymbol));
  std::vector<NamedAddress> names;
  for (uint64_t index = 0; index < headers.symbol_count;) {
    const auto symbol = table.read<CoffSymbol>(index * sizeof(CoffSymbol));
    if (!symbol) break;
    const Bytes record = table.from(index * sizeof(CoffSymbol));
    index += 1 + symbol->further_records;
    const size_t number = symbol->section - size_t{1};
    if (number >= headers.sections.size() || !headers.sections[number].is_executable()) continue;
    const Section& section = headers.sections[number];
    const std::string_view text = symbol->short_name != 0
                                      ? record.as_text().substr(0, 8)
                                      : strings.from(symbol->long_name).as_text().substr(0, longest_name);
    // Go marks no symbol as a function. Sections and local labels have a dot.
    if (symbol->value < section.size && !text.starts_with('.'))
      names.push_back({section.address + symbol->value, std::string(text.substr(0, text.find('\0')))});
  }
  return names;
}

std::string nearest_export(const Image& image, LinkAddress address) {
  const Section* const section = image.headers().section_at(address);
  if (section == nullptr) return "";
  NamedAddress nearest{section->address, ""};
  for (NamedAddress& named : exported_names(image)) {
    if (nearest.address <= named.address && named.address <= address) nearest = std::move(named);
  }
  return nearest.name.empty() ? "" : concat(" (", Untrusted{nearest.name}, "+", Hex{address - nearest.address}, ")");
}

}  // namespace dlgraft::pe
