// The relocation engine. A live load and an offline report differ only in the memory that the image lies in, the
// resolver, and the observer.
#pragma once

#include "link/scope.h"

namespace dlgraft::link {

struct Relocation {
  LinkAddress place;
  const arch::RelocationType* type = nullptr;
  elf::SymbolIndex symbol = elf::SymbolIndex::none;
  int64_t addend = 0;
};

// What a relocation's symbol stands for.
struct Binding {
  enum class Kind : uint8_t {
    address,     // `value` is S
    absent,      // a weak symbol that nothing defines: S is zero
    indirect,    // S is what the function at `value` returns
    tls,         // `value` is an offset into the TLS block of the definition's object
    unresolved,  // the place is left alone, and becomes a Fixup
  };

  // The usual meaning of a definition.
  static Binding to(Definition definition) {
    const elf::Symbol& symbol = *definition.symbol;
    if (elf::type_of(symbol) == elf::stt_tls) return {Kind::tls, symbol.st_value, definition};
    const bool is_indirect = elf::type_of(symbol) == elf::stt_gnu_ifunc && elf::is_defined(symbol);
    return {is_indirect ? Kind::indirect : Kind::address, definition.object->address_of(symbol).value, definition};
  }
  static Binding to(Address address) { return {Kind::address, address.value, {}}; }
  static Binding denied() { return {Kind::unresolved, 0, {}, true}; }

  Kind kind = Kind::unresolved;
  uint64_t value = 0;
  Definition definition;    // empty where no image's symbol provides the value
  bool is_denied = false;   // unresolved for being off the allow-list
  bool is_bridged = false;  // to a function of the bridge's, or by it to one of another name or version
};

class Resolver {
 public:
  // For a symbol that another image could provide: the engine binds local and protected ones itself.
  virtual Binding resolve(const Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) = 0;
  // The scope, if nothing else can affect how the importer's own symbols bind. The engine then binds most of them
  // without calling resolve(). Otherwise null.
  virtual const Scope* scope_for_own_symbols() const { return nullptr; }
  // The imports that resolve() is about to be asked for, in that order. There are at most Scope::most_at_once.
  struct Expected {
    const elf::Symbol* symbol;
    elf::LookupPurpose purpose;
  };
  virtual void expect(std::span<const Expected> /*imports*/) {}

 protected:
  ~Resolver() = default;
};

// A relocation whose value only a run can tell: an IFUNC's result, where TLS lies, or a symbol that is missing.
struct Fixup {
  Relocation relocation;
  Binding binding;
};
using Fixups = arena::Vector<Fixup>;

enum class RelocationTable : uint8_t { packed, general, plt };

struct Step {
  Relocation relocation;  // a packed one appears as the relative type, with the place's old contents as its addend
  RelocationTable table;
  Binding binding;                // for a relative type, the address B
  std::optional<uint64_t> value;  // nothing where it became a Fixup, or its type writes nothing
  uint64_t before;                // the place's old contents, up to eight bytes
};

class Observer {
 public:
  virtual void observe(const Step& step) = 0;

 protected:
  ~Observer() = default;
};

// The value for a type that is neither IRELATIVE nor a matter of where TLS lies.
constexpr uint64_t compute(const arch::RelocationType& type, uint64_t S, int64_t addend, Address P, uint64_t Z) {
  const uint64_t A = type.has_addend ? static_cast<uint64_t>(addend) : 0;
  if (type.kind == arch::RelocationKind::size) return Z + A;
  if (type.kind == arch::RelocationKind::pc_relative) return S + A - P.value;
  return S + A;
}

// S + A, in a full word.
constexpr bool is_whole_address(const arch::RelocationType& type) {
  return (type.kind == arch::RelocationKind::absolute || type.kind == arch::RelocationKind::jump_slot) &&
         type.width == sizeof(uint64_t);
}

// Fails if the field is too narrow for the value.
Result<void> check_fits(const Object& object, const Relocation& relocation, uint64_t value);
// Writes a value of up to eight bytes, at a place that the engine has proven. Fails if it does not fit.
Result<void> store(const Object& object, const Relocation& relocation, uint64_t value);

// Every write lands in a writable segment, or in any segment of an image with text relocations, which the caller must
// have made writable. An error leaves the image half relocated.
class Relocator {
 public:
  explicit Relocator(const Object& object, Observer* observer = nullptr);

  // The first step: RELR, and the run of relative relocations that linkers put first.
  Result<void> apply_relative();
  // The second: all the rest.
  Result<void> apply_symbolic(Resolver& resolver, Fixups& fixups);

  // For a caller with a list of relocations of its own.
  Result<Binding> binding_of(const Relocation& relocation, Resolver& resolver) const;
  // The fast path of apply(), for a full-word address in the segment of the last write. If it returns false, nothing
  // has been written and the caller must use apply().
  bool apply_plain(const Relocation& relocation, const Binding& binding) {
    const arch::RelocationType& type = *relocation.type;
    const uint64_t offset = relocation.place - window_start_;
    if (!is_whole_address(type) || binding.kind > Binding::Kind::absent || observer_ != nullptr ||
        !fits(offset, sizeof(uint64_t), window_size_)) {
      return false;
    }
    const uint64_t value = compute(type, binding.value, relocation.addend, {}, 0);
    std::memcpy(window_ + offset, &value, sizeof value);
    return true;
  }
  // Proves the place of one relocation whose binding is known, and writes it or adds it to `fixups`.
  Result<void> apply(const Relocation& relocation, const Binding& binding, Fixups& fixups,
                     RelocationTable table = RelocationTable::general);

 private:
  std::byte* writable(LinkAddress place, uint64_t width);
  Error outside_image(LinkAddress place) const;
  Result<void> apply_packed();
  bool add_bias(LinkAddress place, std::optional<int64_t> addend);
  const elf::Rela* apply_own(const elf::Rela* entry, const elf::Rela* end, const arch::RelocationType& type,
                             const Scope& scope);
  const elf::Rela* announce_imports(const elf::Rela* entry, const elf::Rela* end, Resolver& resolver) const;
  Result<void> apply_run(const elf::Rela*& entry, const elf::Rela* end, Relocation relocation, const Binding& binding,
                         Fixups& fixups, RelocationTable table);
  Result<void> apply_table(std::span<const elf::Rela> entries, RelocationTable table, Resolver& resolver,
                           Fixups& fixups);

  const Object& object_;
  Observer* observer_;
  std::span<const elf::Rela> remaining_;
  // The segment of the last write, which is nearly always that of the next.
  LinkAddress window_start_;
  uint64_t window_size_ = 0;
  std::byte* window_ = nullptr;
};

}  // namespace dlgraft::link
