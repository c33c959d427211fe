// The resources of a loaded DLL: a tree of three levels, by type, name and language. Every step through it is checked.
#include <cstdlib>

#include "pe/image.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/loader.h"

namespace dlgraft::win32 {
namespace {

constexpr uint32_t high_bit = 0x80000000;

struct ResourceEntry {
  uint32_t name;    // a number, or with the high bit, the offset of a counted string
  uint32_t target;  // the offset of a Leaf, or with the high bit, of a further table
};

// A handle to a resource is the address of this.
struct Leaf {
  uint32_t data;
  uint32_t size;
};

// A number, or else a text.
struct Key {
  uint32_t number = 0;
  std::u16string text = {};

  template <typename Char>
  static Key of(const Char* given) {
    if (address_of(given).value <= 0xffff) return {static_cast<uint32_t>(address_of(given).value)};
    const std::string text = narrow(given);
    if (text.starts_with('#')) return {static_cast<uint32_t>(std::strtoul(text.c_str() + 1, nullptr, 10))};
    return {.text = to_utf16(text)};
  }
};

const pe::Image* image_of(HMODULE module) {
  const auto view = has_loader() ? loader().module_at(address_of(module)) : std::nullopt;
  return view ? loader().image(view->handle()) : nullptr;
}

class Tree {
 public:
  explicit Tree(const pe::Image* image) {
    const uint32_t start = image != nullptr ? image->headers().directory(pe::Directory::resources).address : 0;
    if (start != 0) bytes_ = image->from(LinkAddress(start));
  }

  bool exists() const { return !bytes_.empty(); }

  std::span<const ResourceEntry> table(uint32_t offset) const {
    const uint32_t count =
        uint32_t{bytes_.read<uint16_t>(offset + 12).value_or(0)} + bytes_.read<uint16_t>(offset + 14).value_or(0);
    return bytes_.array<ResourceEntry>(uint64_t{offset} + 16, count).value_or(std::span<const ResourceEntry>());
  }

  // Empty if `key` is not among the entries.
  std::span<const ResourceEntry> table_below(std::span<const ResourceEntry> entries, const Key& key) const {
    for (const ResourceEntry& entry : entries) {
      if (matches(entry, key) && (entry.target & high_bit)) return table(entry.target & ~high_bit);
    }
    return {};
  }

  const Leaf* leaf(const ResourceEntry& entry) const {
    const auto found = bytes_.array<Leaf>(entry.target, 1);
    return found ? found->data() : nullptr;
  }

 private:
  bool matches(const ResourceEntry& entry, const Key& key) const {
    if (!(entry.name & high_bit)) return key.text.empty() && entry.name == key.number;
    const uint32_t offset = entry.name & ~high_bit;
    const auto text = bytes_.array<WCHAR>(offset + 2, bytes_.read<uint16_t>(offset).value_or(0));
    return text && !key.text.empty() && compare_ignoring_case({text->data(), text->size()}, key.text) == 0;
  }

  Bytes bytes_;
};

template <typename Char>
const Leaf* find_in_language(HMODULE module, const Char* type, const Char* name, WORD language) {
  const Tree tree(image_of(module));
  if (!tree.exists()) return failure(ERROR_RESOURCE_DATA_NOT_FOUND);
  const auto names = tree.table_below(tree.table(0), Key::of(type));
  if (names.empty()) return failure(ERROR_RESOURCE_TYPE_NOT_FOUND);
  const auto languages = tree.table_below(names, Key::of(name));
  if (languages.empty()) return failure(ERROR_RESOURCE_NAME_NOT_FOUND);

  const uint32_t primary = language & 0x3ffU;
  constexpr uint32_t neutral = 0, american = 0x409;
  for (const uint32_t wanted : {uint32_t{language}, primary, neutral, primary == neutral ? american : neutral}) {
    for (const ResourceEntry& entry : languages) {
      if (entry.name == wanted) return tree.leaf(entry);
    }
  }
  if (primary != neutral) return failure(ERROR_RESOURCE_LANG_NOT_FOUND);
  return tree.leaf(languages[0]);
}

template <typename Char>
const Leaf* find(HMODULE module, const Char* name, const Char* type) {
  return find_in_language(module, type, name, 0);
}

std::optional<Bytes> contents(HMODULE module, const Leaf* leaf) {
  if (leaf == nullptr) return failure(ERROR_INVALID_HANDLE);
  const pe::Image* image = image_of(module);
  const auto bytes = image != nullptr ? image->slice(LinkAddress(leaf->data), leaf->size) : std::nullopt;
  if (!bytes) return failure(ERROR_INVALID_DATA);
  return bytes;
}

}  // namespace

WIN32_EXPORT_A_AND_W(kernel32, FindResource, find);
WIN32_EXPORT_A_AND_W(kernel32, FindResourceEx, find_in_language);

WIN32_EXPORT(kernel32, const void*, LoadResource, (HMODULE module, const Leaf* leaf)) {
  return contents(module, leaf).value_or(Bytes()).data();
}

WIN32_EXPORT(kernel32, DWORD, SizeofResource, (HMODULE module, const Leaf* leaf)) {
  return static_cast<DWORD>(contents(module, leaf).value_or(Bytes()).size());
}

// A resource is part of its image, and comes and goes with it.
WIN32_EXPORT(kernel32, const void*, LockResource, (const void* data)) { return data; }
WIN32_EXPORT(kernel32, BOOL, FreeResource, ()) { return FALSE; }

}  // namespace dlgraft::win32
