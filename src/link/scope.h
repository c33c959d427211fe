// Images with addresses, and the ordered lists of them in which a symbol is sought.
#pragma once

#include "bridge/bridge.h"
#include "elf/image.h"
#include "link/module.h"
#include "platform/system_profile.h"

namespace dlgraft::link {

using platform::SystemRole;

// The ELF side of a module: its image, and where that runs. Offline, that is not where its bytes are.
struct Object : Pinned {
  Object(Module& owner, elf::Image&& parsed, arch::Bias load_bias, const platform::SystemProfile& profile)
      : module(owner), image(std::move(parsed)) {
    settle(load_bias, profile);
  }
  // For an image that is to be parsed in place, and then settled.
  explicit Object(Module& owner) : module(owner) {}
  void settle(arch::Bias load_bias, const platform::SystemProfile& profile) {
    bias = load_bias;
    system = &profile;
    role = profile.role_of(module.is_host() ? module.name() : image.dynamic().soname);
    if (profile.is_one_file() && platform::is_whole_libc(image)) role = SystemRole::core;
  }

  const arena::String& path() const { return module.path(); }
  // Whether it belongs to the host or to the host's C runtime. An allow-list restricts only imports from such objects.
  bool is_shared() const { return module.is_host() || is_always_shared(role); }
  bool is_code(Address address) const { return image.layout().is_code(address - bias); }
  // For a symbol that it defines, and that is not thread-local.
  Address address_of(const elf::Symbol& symbol) const {
    return symbol.st_shndx == elf::shn_abs ? Address(symbol.st_value) : bias + LinkAddress(symbol.st_value);
  }

  // The dependency that DT_NEEDED calls `name`. Null if there is no such entry, or its library is missing.
  const Object* needed_as(std::string_view name) const {
    const auto& entries = image.dynamic().dependencies;
    const auto index = static_cast<size_t>(std::ranges::find(entries, name, &elf::Dependency::name) - entries.begin());
    return index < needed.size() ? needed[index] : nullptr;
  }

  Module& module;
  elf::Image image;
  arch::Bias bias;
  const platform::SystemProfile* system = nullptr;  // the host's
  // The C library that the image was built for. Null if the bridge may not be used, or if nothing shows which it is.
  const platform::SystemProfile* built_for = nullptr;
  bridge::Crossing crossing = bridge::Crossing::none;
  SystemRole role = SystemRole::none;
  bool is_from_object_files = false;  // dlgraft has linked it, so its imports have yet to be given versions
  // What the dependency walk has found for each of image.dynamic().dependencies, or null. Empty where none has run.
  arena::Vector<const Object*> needed;
};

struct Definition {
  const Object* object = nullptr;
  const elf::Symbol* symbol = nullptr;

  explicit operator bool() const { return symbol != nullptr; }
};

using Objects = std::span<const Object* const>;
using ObjectList = arena::Vector<const Object*>;

// The scope that a library brings: itself, then its dependencies breadth first, with each filtee before its filter.
ObjectList group_of(const Object& root);
// Each object once, where it comes first.
ObjectList without_repeats(ObjectList objects);

// The first definition wins, weak or not.
inline Definition find_in(Objects objects, const elf::SymbolQuery& query) {
  for (const Object* object : objects) {
    if (const elf::Symbol* symbol = object->image.symbols().find(query)) return {object, symbol};
  }
  return {};
}

inline bool is_code_in(Objects objects, Address address) {
  return std::ranges::any_of(objects, [&](const Object* object) { return object->is_code(address); });
}

struct Lookup {
  elf::SymbolQuery query;
  Definition found;
};

// An ordered list of objects in which symbols are sought. If many lookups are expected, it builds an index of their
// hashes.
class Scope {
 public:
  Scope() = default;
  Scope(ObjectList objects, uint64_t expected_lookups);

  Objects objects() const { return objects_; }
  Definition find(const elf::SymbolQuery& query) const { return find_in(objects().subspan(skip(query.hash)), query); }
  // find() for a batch. Each lookup misses the cache about four times in a row, and a batch overlaps those waits.
  static constexpr size_t most_at_once = 16;
  void find_all(std::span<Lookup> lookups) const;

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
  void make_index(uint64_t expected_lookups);
  Definition find_after(const Object* const* object, const elf::SymbolQuery& query) const;
  size_t skip(uint32_t hash) const {
    return slot_shift_ == 0 ? 0 : std::to_integer<size_t>(first_definer_.data()[slot_of(hash, slot_shift_)]);
  }
  static size_t slot_of(uint32_t hash, unsigned shift) { return (hash >> 1) * 0x9e3779b1U >> shift; }

  ObjectList objects_;
  // For each slot of hashes, how many objects at the front of the scope define no name with such a hash. A lookup skips
  // them after one probe, in place of testing the Bloom filter of each.
  arena::Buffer first_definer_;
  unsigned slot_shift_ = 0;  // zero if there is no index
};

}  // namespace dlgraft::link
