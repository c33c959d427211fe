// Images with addresses, and the ordered lists of them in which a symbol is sought.
#pragma once

#include <string>
#include <vector>

#include "base/lifetime.h"
#include "elf/image.h"

namespace dlgraft::link {

// An image, and where it runs. Offline, that is not where its bytes are.
struct Object : Pinned {
  Object(elf::Image&& parsed, arch::Bias load_bias, std::string file_path)
      : image(std::move(parsed)), bias(load_bias), path(std::move(file_path)) {}

  // For a symbol that it defines, and that is not thread-local.
  Address address_of(const elf::Symbol& symbol) const {
    return symbol.st_shndx == SHN_ABS ? Address(symbol.st_value) : bias + LinkAddress(symbol.st_value);
  }

  elf::Image image;
  arch::Bias bias;
  std::string path;  // or the name that was given in its place
};

struct Definition {
  const Object* object = nullptr;
  const elf::Symbol* symbol = nullptr;

  explicit operator bool() const { return symbol != nullptr; }
};

using Objects = std::span<const Object* const>;

// The first definition wins, weak or not.
inline Definition find_in(Objects objects, const elf::SymbolQuery& query) {
  for (const Object* object : objects) {
    if (const elf::Symbol* symbol = object->image.symbols().find(query)) return {object, symbol};
  }
  return {};
}

// A list that is about to take many lookups.
class Scope {
 public:
  Scope() = default;
  Scope(std::vector<const Object*> objects, uint64_t expected_lookups);

  Objects objects() const { return objects_; }
  Definition find(const elf::SymbolQuery& query) const { return find_in(objects().subspan(skip(query.hash)), query); }

  // True only if no object before `owner` defines the name of one of its own symbols. That is the usual case, and then
  // the symbol binds to itself without its name being read.
  [[gnu::always_inline]] bool is_first_to_define(const Object& owner, elf::SymbolIndex index) const {
    const elf::SymbolTable& symbols = owner.image.symbols();
    const auto partial_hash = symbols.partial_hash_of(index);
    if (!partial_hash) return false;
    const Objects candidates = objects().subspan(skip(*partial_hash));
    if (!candidates.empty() && candidates.front() == &owner) return true;
    const auto hash = symbols.hash_of(index, *partial_hash);
    if (!hash) return false;
    for (const Object* object : candidates) {
      if (object == &owner) return true;
      if (object->image.symbols().may_define(*hash)) return false;
    }
    return false;
  }

 private:
  size_t skip(uint32_t hash) const { return first_definer_.empty() ? 0 : first_definer_[slot_of(hash)]; }
  size_t slot_of(uint32_t hash) const { return (hash >> 1) * 0x9e3779b1U >> slot_shift_; }

  std::vector<const Object*> objects_;
  // By hash, how many objects at the front cannot define a name: one probe in place of a filter for each.
  std::vector<uint8_t> first_definer_;
  unsigned slot_shift_ = 0;
};

}  // namespace dlgraft::link
