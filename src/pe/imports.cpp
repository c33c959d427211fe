#include "pe/imports.h"

#include <charconv>

#include "pe/limits.h"

namespace dlgraft::pe {
namespace {

constexpr uint64_t slot_size = 8;
constexpr uint64_t hint_size = 2;

class ImportReader {
 public:
  explicit ImportReader(const Image& image) : image_(image) {}

  // Linkers disagree about a directory's size, so only its last, empty descriptor ends it.
  template <typename Descriptor>
  Result<void> read_directory(Directory which) {
    LinkAddress at(image_.headers().directory(which).address);
    if (at.value == 0) return {};
    for (;; at = at + sizeof(Descriptor)) {
      const auto descriptor = image_.read<Descriptor>(at);
      if (!descriptor) return bad_image("an import directory runs outside the image");
      if (descriptor->name == 0 || descriptor->address_table == 0) return {};
      DLGRAFT_TRY(add(*descriptor));
    }
  }

  std::vector<ImportedDll> take() { return std::move(dlls_); }

 private:
  Result<void> add(const ImportDescriptor& descriptor) {
    const uint32_t lookup_table = descriptor.lookup_table != 0 ? descriptor.lookup_table : descriptor.address_table;
    return add(LinkAddress(descriptor.name), LinkAddress(lookup_table), LinkAddress(descriptor.address_table), false);
  }

  Result<void> add(const DelayImportDescriptor& descriptor) {
    if ((descriptor.attributes & DelayImportDescriptor::uses_rvas) == 0) {
      return bad_image("a delay import descriptor holds addresses where it must hold RVAs");
    }
    return add(LinkAddress(descriptor.name), LinkAddress(descriptor.lookup_table),
               LinkAddress(descriptor.address_table), true);
  }

  Result<void> add(LinkAddress name_address, LinkAddress entry, LinkAddress slot, bool is_delayed) {
    if (dlls_.size() == max_imported_dlls) {
      return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it imports from more than ", max_imported_dlls, " DLLs");
    }
    const auto name = image_.name_at(name_address);
    if (!name || name->empty()) return bad_image("the name of an imported DLL is damaged");
    ImportedDll dll{*name, is_delayed, {}};
    for (; image_.read<uint64_t>(entry) != uint64_t{0}; entry = entry + slot_size, slot = slot + slot_size) {
      if (++import_count_ > max_imports) {
        return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has more than ", max_imports, " imports");
      }
      const auto symbol = read_lookup_entry(image_, entry);
      if (!symbol || !image_.is_in_section(slot, slot_size)) {
        return bad_image("import ", dll.imports.size(), " from ", Untrusted{*name}, " is damaged");
      }
      text_size_ += name->size() + symbol->name.size();
      if (text_size_ > max_import_text) {
        return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "the names of its imports take more than ", max_import_text,
                    " bytes");
      }
      dll.imports.push_back({*symbol, slot});
    }
    dlls_.push_back(std::move(dll));
    return {};
  }

  const Image& image_;
  std::vector<ImportedDll> dlls_;
  size_t import_count_ = 0;
  size_t text_size_ = 0;
};

}  // namespace

SymbolName SymbolName::parse(std::string_view text) {
  if (!text.starts_with('#')) return {text};
  uint32_t ordinal = 0;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), ordinal);
  return error == std::errc() && end == text.data() + text.size() ? SymbolName{{}, ordinal} : SymbolName{text};
}

std::optional<SymbolName> read_lookup_entry(const Image& image, LinkAddress address) {
  const uint64_t entry = image.read<uint64_t>(address).value_or(0);
  if (entry == 0) return std::nullopt;
  if ((entry & import_by_ordinal) != 0) return SymbolName{{}, static_cast<uint16_t>(entry)};
  const auto name = image.name_at(LinkAddress(entry + hint_size));
  if (!name || name->empty()) return std::nullopt;
  return SymbolName{*name};
}

Result<std::vector<ImportedDll>> read_imports(const Image& image) {
  ImportReader reader(image);
  DLGRAFT_TRY(reader.read_directory<ImportDescriptor>(Directory::imports));
  DLGRAFT_TRY(reader.read_directory<DelayImportDescriptor>(Directory::delay_imports));
  return reader.take();
}

}  // namespace dlgraft::pe
