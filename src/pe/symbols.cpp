#include "pe/symbols.h"

#include "pe/exports.h"

namespace dlgraft::pe {

namespace {

std::vector<NamedExport> own_named_exports(const Image& image) {
  const auto exports = Exports::read(image);
  auto all = exports ? exports->list() : std::vector<NamedExport>();
  if (!all) return {};
  std::erase_if(*all, [](const NamedExport& entry) { return !entry.forwarder.empty() || entry.name.empty(); });
  return std::move(*all);
}

}  // namespace

std::vector<NamedAddress> exported_names(const Image& image) {
  std::vector<NamedAddress> names;
  for (const NamedExport& entry : own_named_exports(image)) names.push_back({entry.address, std::string(entry.name)});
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
  NamedExport nearest{{0, section->address, {}}, {}};
  for (const NamedExport& named : own_named_exports(image)) {
    if (nearest.address <= named.address && named.address <= address) nearest = named;
  }
  return nearest.name.empty() ? "" : concat(" (", Untrusted{nearest.name}, "+", Hex{address - nearest.address}, ")");
}

}  // namespace dlgraft::pe
