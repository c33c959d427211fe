#include "pe/exports.h"

#include <algorithm>

#include "pe/limits.h"

namespace dlgraft::pe {

std::optional<Forwarder> Forwarder::parse(std::string_view text) {
  const size_t dot = text.rfind('.');
  if (dot == std::string_view::npos || dot == 0 || dot + 1 == text.size()) return std::nullopt;
  arena::String dll(text.substr(0, dot));
  if (dll.find('.') == arena::String::npos) dll += ".dll";
  return Forwarder{std::move(dll), SymbolName::parse(text.substr(dot + 1))};
}

Result<Exports> Exports::read(const Image& image) {
  Exports exports;
  const LinkAddress address(image.headers().directory(Directory::exports).address);
  if (address.value == 0) return exports;
  const auto directory = image.read<ExportDirectory>(address);
  if (!directory) return bad_image("the export directory lies outside the image");
  if (directory->address_count > max_exports || directory->name_count > max_exports) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has more than ", max_exports, " exports");
  }
  const auto addresses =
      image.slice(LinkAddress(directory->address_table), directory->address_count * sizeof(uint32_t));
  const auto names = image.slice(LinkAddress(directory->name_table), directory->name_count * sizeof(uint32_t));
  const auto indexes = image.slice(LinkAddress(directory->ordinal_table), directory->name_count * sizeof(uint16_t));
  if (!addresses || !names || !indexes) return bad_image("an export table lies outside the image");
  exports.image_ = &image;
  if (directory->name != 0) exports.dll_name_ = image.name_at(LinkAddress(directory->name)).value_or("");
  exports.first_ordinal_ = directory->ordinal_base;
  exports.addresses_ = *addresses;
  exports.names_ = *names;
  exports.indexes_ = *indexes;
  return exports;
}

std::optional<std::string_view> Exports::name(size_t position) const {
  return image_->name_at(LinkAddress(*names_.read<uint32_t>(position * sizeof(uint32_t))));
}

std::optional<Export> Exports::named(size_t position) const {
  return at(*indexes_.read<uint16_t>(position * sizeof(uint16_t)));
}

std::optional<Export> Exports::at(uint32_t index) const {
  const uint32_t address = addresses_.read<uint32_t>(index * sizeof(uint32_t)).value_or(0);
  if (address == 0 || address >= image_->headers().image_size) return std::nullopt;
  Export found{first_ordinal_ + index, LinkAddress(address), {}};
  const DataDirectory directory = image_->headers().directory(Directory::exports);
  if (address >= directory.address && address - directory.address < directory.size) {
    found.forwarder = image_->name_at(found.address).value_or("");
    if (found.forwarder.empty()) return std::nullopt;
  }
  return found;
}

std::optional<Export> Exports::find(const SymbolName& symbol) const {
  if (symbol.is_ordinal()) return symbol.ordinal < first_ordinal_ ? std::nullopt : at(symbol.ordinal - first_ordinal_);
  for (size_t low = 0, high = name_count(); low < high;) {
    const size_t middle = low + (high - low) / 2;
    const int order = name(middle).value_or("").compare(symbol.name);
    if (order == 0) return named(middle);
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

std::vector<Forwarder> Exports::forwarders() const {
  std::vector<Forwarder> all;
  for (uint32_t index = 0; index < ordinal_count(); ++index) {
    if (auto forwarder = Forwarder::parse(at(index).value_or(Export{}).forwarder)) all.push_back(std::move(*forwarder));
  }
  return all;
}

Result<std::vector<NamedExport>> Exports::list() const {
  std::vector<NamedExport> all;
  std::vector<bool> has_name(ordinal_count());
  for (size_t position = 0; position < name_count(); ++position) {
    const auto text = name(position);
    const auto found = named(position);
    if (!text || !found) return bad_image("entry ", position, " of the export name table is damaged");
    has_name[found->ordinal - first_ordinal_] = true;
    all.push_back({*found, *text});
  }
  for (uint32_t index = 0; index < ordinal_count(); ++index) {
    if (const auto found = at(index); found && !has_name[index]) all.push_back({*found, {}});
  }
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.ordinal < b.ordinal; });
  return all;
}

}  // namespace dlgraft::pe
