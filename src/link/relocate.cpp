#include "link/relocate.h"

#include <array>
#include <bit>

namespace dlgraft::link {
namespace {

using arch::RelocationKind;
using Kind = Binding::Kind;

constexpr uint64_t word_size = sizeof(uint64_t);

bool is_tls(RelocationKind kind) {
  return kind == RelocationKind::tls_module || kind == RelocationKind::tls_offset ||
         kind == RelocationKind::tls_static || kind == RelocationKind::tls_descriptor;
}

elf::SymbolIndex symbol_of(const elf::Rela& entry) { return static_cast<elf::SymbolIndex>(elf::r_sym(entry.r_info)); }

// Symbols come in no order, so each would otherwise begin with a wait for memory.
[[gnu::always_inline]] inline void prefetch_symbols(const elf::SymbolTable& symbols, const elf::Rela* entry,
                                                    const elf::Rela* end) {
  constexpr ptrdiff_t ahead = 12;
  if (end - entry > ahead) symbols.prefetch(symbol_of(entry[ahead]));
}

elf::LookupPurpose purpose_of(RelocationKind kind) {
  return kind == RelocationKind::jump_slot || is_tls(kind) ? elf::LookupPurpose::call : elf::LookupPurpose::address;
}

bool fits_field(const arch::RelocationType& type, uint64_t value) {
  const unsigned bits = type.width * 8U;
  const bool as_unsigned = value >> bits == 0;
  const bool as_signed = (value + (uint64_t{1} << (bits - 1))) >> bits == 0;
  if (type.range == arch::FieldRange::only_signed) return as_signed;
  return as_unsigned || (as_signed && type.range == arch::FieldRange::either);
}

uint64_t load(const std::byte* place, size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, place, std::min(width, sizeof value));
  return value;
}

[[gnu::cold]] std::string describe(const Object& object, const Relocation& relocation) {
  std::string text = concat("the ", relocation.type->name, " relocation at ", Hex{relocation.place.value});
  const elf::Symbol* symbol = object.image.symbols().at(relocation.symbol);
  if (symbol != nullptr && relocation.symbol != elf::SymbolIndex::none) {
    append(text, " against ", Untrusted{object.image.symbols().name_of(*symbol)});
  }
  return text;
}

// What needs the running process is proven here all the same, so that a bad image is refused before any code runs.
Result<void> check_binding(const Object& object, const Relocation& relocation, const Binding& binding) {
  const Object* provider = binding.definition.object;
  if (binding.kind == Kind::absent || binding.kind == Kind::unresolved) return {};
  if (relocation.type->kind != RelocationKind::size && is_tls(relocation.type->kind) != (binding.kind == Kind::tls)) {
    return bad_image(describe(object, relocation), " mixes thread-local and ordinary data");
  }
  if (binding.kind == Kind::tls && !provider->image.tls()) {
    return bad_image(describe(object, relocation), " needs thread-local data, of which ", Untrusted{provider->path()},
                     " has none");
  }
  if (binding.kind == Kind::indirect && !provider->is_code(Address(binding.value))) {
    return bad_image(describe(object, relocation), " names an IFUNC resolver that is not in executable code");
  }
  return {};
}

}  // namespace

Result<void> check_fits(const Object& object, const Relocation& relocation, uint64_t value) {
  if (relocation.type->width >= word_size || fits_field(*relocation.type, value)) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, describe(object, relocation), " cannot hold ", Hex{value},
              "; rebuild the library with -fPIC");
}

Result<void> store(const Object& object, const Relocation& relocation, uint64_t value) {
  DLGRAFT_TRY(check_fits(object, relocation, value));
  std::memcpy(object.image.memory_at(relocation.place), &value, std::min<size_t>(relocation.type->width, word_size));
  return {};
}

Relocator::Relocator(const Object& object, Observer* observer)
    : object_(object), observer_(observer), remaining_(object.image.dynamic().relocations) {}

inline std::byte* Relocator::writable(LinkAddress place, uint64_t width) {
  if (!fits(place - window_start_, width, window_size_)) [[unlikely]] {
    const elf::Segment* segment = object_.image.layout().segment_holding(place, width);
    if (segment == nullptr || !(segment->is_writable() || object_.image.dynamic().has_text_relocations())) return {};
    window_start_ = segment->address;
    window_size_ = segment->memory_size;
    window_ = object_.image.memory_at(segment->address);
  }
  return window_ + (place - window_start_);
}

Error Relocator::outside_image(LinkAddress place) const {
  return bad_image("a relocation at ", Hex{place.value}, " lies outside the image's writable segments");
}

// Writes B + A. A DT_RELR entry has no `addend`, and takes A from the place itself.
inline bool Relocator::add_bias(LinkAddress place, std::optional<int64_t> addend) {
  std::byte* const memory = writable(place, word_size);
  if (memory == nullptr) return false;
  const int64_t A = addend ? *addend : static_cast<int64_t>(load(memory, word_size));
  const uint64_t value = object_.bias.value + static_cast<uint64_t>(A);
  if (observer_ != nullptr) [[unlikely]] {
    observer_->observe({{place, &object_.image.architecture().relative_type(), elf::SymbolIndex::none, A},
                        addend ? RelocationTable::general : RelocationTable::packed,
                        Binding::to(Address(object_.bias.value)),
                        value,
                        load(memory, word_size)});
  }
  std::memcpy(memory, &value, word_size);
  return true;
}

// An even entry is a place. An odd one is a bitmap of the 63 words after those already covered.
Result<void> Relocator::apply_packed() {
  LinkAddress next;
  for (const uint64_t entry : object_.image.dynamic().packed_relocations) {
    const bool is_bitmap = (entry & 1) != 0;
    if (!is_bitmap) next = LinkAddress(entry);
    for (uint64_t bits = is_bitmap ? entry >> 1 : 1; bits != 0; bits &= bits - 1) {
      const LinkAddress place = next + static_cast<unsigned>(std::countr_zero(bits)) * word_size;
      if (!add_bias(place, std::nullopt)) return outside_image(place);
    }
    next = next + (is_bitmap ? 63 : 1) * word_size;
  }
  return {};
}

Result<void> Relocator::apply_relative() {
  DLGRAFT_TRY(apply_packed());
  const uint64_t relative = object_.image.architecture().relative_type().number;
  const uint64_t bias = object_.bias.value;
  const elf::Rela* entry = remaining_.data();
  const elf::Rela* const end = entry + remaining_.size();
  while (entry != end && entry->r_info == relative) {
    const LinkAddress place(entry->r_offset);
    if (!add_bias(place, entry->r_addend)) return outside_image(place);
    ++entry;
    if (observer_ != nullptr) continue;
    // add_bias() without its checks, for as long as the places stay in this segment. Most of a large library's
    // relocations end here.
    std::byte* const window = window_;
    const uint64_t start = window_start_.value;
    const uint64_t last_offset = window_size_ - word_size;
    for (; entry != end; ++entry) {
      const uint64_t offset = entry->r_offset - start;
      if (entry->r_info != relative || offset > last_offset) break;
      const uint64_t value = bias + static_cast<uint64_t>(entry->r_addend);
      std::memcpy(window + offset, &value, word_size);
    }
  }
  remaining_ = {entry, end};
  return {};
}

Result<Binding> Relocator::binding_of(const Relocation& relocation, Resolver& resolver) const {
  const RelocationKind kind = relocation.type->kind;
  if (kind == RelocationKind::none || kind == RelocationKind::relative) return Binding::to(Address(object_.bias.value));
  if (kind == RelocationKind::irelative) {
    return Binding{Kind::indirect, object_.bias.value + static_cast<uint64_t>(relocation.addend), {&object_, nullptr}};
  }
  if (kind == RelocationKind::copy) return bad_image("it has a copy relocation, which only a program may have");
  if (relocation.symbol == elf::SymbolIndex::none) {
    // As in glibc, the null symbol is the start of the image or of its TLS block.
    return Binding{
        is_tls(kind) ? Kind::tls : Kind::address, is_tls(kind) ? 0 : object_.bias.value, {&object_, nullptr}};
  }
  const elf::Symbol* symbol = object_.image.symbols().at(relocation.symbol);
  if (symbol == nullptr) return bad_image(describe(object_, relocation), " names a symbol outside the symbol table");
  const bool is_own = elf::binding_of(*symbol) == elf::stb_local || elf::visibility_of(*symbol) != elf::stv_default;
  if (is_own && elf::is_defined(*symbol)) {
    if (elf::type_of(*symbol) != elf::stt_section || !is_tls(kind)) return Binding::to({&object_, symbol});
    // gold names the TLS section itself, by its address.
    const LinkAddress block = object_.image.tls_or_empty().address;
    return Binding{Kind::tls, LinkAddress(symbol->st_value) - block, {&object_, symbol}};
  }
  return resolver.resolve(object_, *symbol, purpose_of(kind));
}

Result<void> Relocator::apply(const Relocation& relocation, const Binding& binding, Fixups& fixups,
                              RelocationTable table) {
  const arch::RelocationType& type = *relocation.type;
  Step step{relocation, table, binding, std::nullopt, 0};
  if (type.kind != RelocationKind::none) {
    const std::byte* const memory = writable(relocation.place, type.width);
    if (memory == nullptr) return outside_image(relocation.place);
    DLGRAFT_TRY(check_binding(object_, relocation, binding));
    if (observer_ != nullptr) step.before = load(memory, type.width);
    const bool needs_run = type.kind == RelocationKind::size ? false
                           : is_tls(type.kind)               ? type.kind != RelocationKind::tls_offset
                                                             : binding.kind == Kind::indirect;
    if (needs_run || binding.kind == Kind::unresolved) {
      fixups.push_back({relocation, binding});
    } else {
      const uint64_t size = binding.definition ? binding.definition.symbol->st_size : 0;
      step.value = compute(type, binding.value, relocation.addend, object_.bias + relocation.place, size);
      DLGRAFT_TRY(store(object_, relocation, *step.value));
    }
  }
  if (observer_ != nullptr) observer_->observe(step);
  return {};
}

// The fast loop for an image's own symbols, which takes most symbolic relocations. It goes on while the entries have
// this type, lie in the current segment, and name plain definitions that nothing interposes. Returns the first entry
// that it has not applied.
const elf::Rela* Relocator::apply_own(const elf::Rela* entry, const elf::Rela* end, const arch::RelocationType& type,
                                      const Scope& scope) {
  if (window_size_ < word_size) return entry;
  const elf::SymbolTable& symbols = object_.image.symbols();
  std::byte* const window = window_;
  const uint64_t start = window_start_.value;
  const uint64_t last_offset = window_size_ - word_size;
  const uint64_t addend_mask = type.has_addend ? UINT64_MAX : 0;
  while (entry != end && elf::r_type(entry->r_info) == type.number) {
    prefetch_symbols(symbols, entry, end);
    const uint64_t info = entry->r_info;
    const elf::Symbol* symbol = symbols.at(symbol_of(*entry));
    if (symbol == nullptr || !elf::is_plain_definition(*symbol) ||
        !scope.is_first_to_define(object_, symbol_of(*entry)))
      break;
    const uint64_t S = object_.bias.value + symbol->st_value;
    for (; entry != end && entry->r_info == info; ++entry) {
      const uint64_t offset = entry->r_offset - start;
      if (offset > last_offset) return entry;
      const uint64_t value = S + (static_cast<uint64_t>(entry->r_addend) & addend_mask);
      std::memcpy(window + offset, &value, word_size);
    }
  }
  return entry;
}

// Tells the resolver of the next few imports. Returns the entry after the last that it has looked at.
const elf::Rela* Relocator::announce_imports(const elf::Rela* entry, const elf::Rela* end, Resolver& resolver) const {
  constexpr ptrdiff_t furthest = 64;
  const elf::SymbolTable& symbols = object_.image.symbols();
  const arch::Architecture& architecture = object_.image.architecture();
  const arch::RelocationType* type = &architecture.relative_type();
  std::array<Resolver::Expected, Scope::most_at_once> imports;
  size_t count = 0;
  end = entry + std::min(end - entry, furthest);
  for (uint64_t last_info = 0; entry != end && count < imports.size(); ++entry) {
    if (std::exchange(last_info, entry->r_info) == entry->r_info) continue;
    const elf::Symbol* const symbol = symbols.at(symbol_of(*entry));
    if (symbol == nullptr || elf::is_defined(*symbol) || symbol_of(*entry) == elf::SymbolIndex::none) continue;
    if (elf::r_type(last_info) != type->number) type = architecture.relocation_type(elf::r_type(last_info));
    if (type == nullptr) break;
    symbols.prefetch_name(*symbol);
    imports[count++] = {symbol, purpose_of(type->kind)};
  }
  resolver.expect(std::span(imports).first(count));
  return entry;
}

// Linkers sort by symbol, so one lookup often serves a run of entries. Leaves `entry` after the run.
[[gnu::always_inline]] inline Result<void> Relocator::apply_run(const elf::Rela*& entry, const elf::Rela* end,
                                                                Relocation relocation, const Binding& binding,
                                                                Fixups& fixups, RelocationTable table) {
  const uint64_t info = entry->r_info;
  do {
    relocation.place = LinkAddress(entry->r_offset);
    relocation.addend = entry->r_addend;
    if (!apply_plain(relocation, binding)) DLGRAFT_TRY(apply(relocation, binding, fixups, table));
  } while (++entry != end && entry->r_info == info && relocation.type->kind != RelocationKind::irelative);
  return {};
}

Result<void> Relocator::apply_table(std::span<const elf::Rela> entries, RelocationTable table, Resolver& resolver,
                                    Fixups& fixups) {
  const arch::Architecture& architecture = object_.image.architecture();
  const Scope* const own_scope = observer_ == nullptr ? resolver.scope_for_own_symbols() : nullptr;
  const arch::RelocationType* type = &architecture.relative_type();
  const elf::Rela* const end = entries.data() + entries.size();
  const elf::Rela* announced = entries.data();
  for (const elf::Rela* entry = entries.data(); entry != end;) {
    if (const auto number = elf::r_type(entry->r_info); number != type->number) {
      type = architecture.relocation_type(number);
      if (type == nullptr) {
        return fail(DLGRAFT_ERROR_UNSUPPORTED, "the relocation at ", Hex{entry->r_offset}, " has type ", number,
                    ", which ", architecture.name, " shared libraries do not use");
      }
    }
    const elf::SymbolIndex index = symbol_of(*entry);
    const elf::Symbol* const symbol = index != elf::SymbolIndex::none ? object_.image.symbols().at(index) : nullptr;
    const bool is_import = symbol != nullptr && !elf::is_defined(*symbol);
    if (symbol != nullptr && !is_import && own_scope != nullptr && is_whole_address(*type)) {
      const elf::Rela* const first = std::exchange(entry, apply_own(entry, end, *type, *own_scope));
      if (entry != first) continue;
    }
    prefetch_symbols(object_.image.symbols(), entry, end);
    if (is_import && entry >= announced) announced = announce_imports(entry, end, resolver);
    const Relocation relocation{LinkAddress(entry->r_offset), type, index, entry->r_addend};
    if (is_import && is_whole_address(*type)) {
      const Binding binding = resolver.resolve(object_, *symbol, purpose_of(type->kind));
      DLGRAFT_TRY(apply_run(entry, end, relocation, binding, fixups, table));
    } else {
      DLGRAFT_TRY_ASSIGN(const Binding& binding, binding_of(relocation, resolver));
      DLGRAFT_TRY(apply_run(entry, end, relocation, binding, fixups, table));
    }
  }
  return {};
}

Result<void> Relocator::apply_symbolic(Resolver& resolver, Fixups& fixups) {
  constexpr uint64_t bytes_worth_a_relocation = 256;
  constexpr uint64_t most_that_stays_cached = 384 << 10;
  const uint64_t count = remaining_.size() + object_.image.dynamic().plt_relocations.size();
  object_.image.symbols().prefetch_if_within(std::min(count * bytes_worth_a_relocation, most_that_stays_cached));
  DLGRAFT_TRY(apply_table(remaining_, RelocationTable::general, resolver, fixups));
  return apply_table(object_.image.dynamic().plt_relocations, RelocationTable::plt, resolver, fixups);
}

}  // namespace dlgraft::link
