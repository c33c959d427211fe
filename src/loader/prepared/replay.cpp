#include "loader/elf/takeovers.h"
#include "loader/prepared/plan.h"

namespace dlgraft::loader::prepared {
namespace {

Error damaged() { return bad_image("its bindings do not fit the library"); }

// The pages hold the result of the first two, and no library may have the third.
bool is_never_stored(arch::RelocationKind kind) {
  using enum arch::RelocationKind;
  return kind == none || kind == relative || kind == copy;
}

// Binding to one of the host's IFUNCs calls it at once.
bool is_ifunc_outside_code(const link::Object& provider, const elf::Symbol& symbol) {
  return elf::type_of(symbol) == STT_GNU_IFUNC &&
         !provider.image.layout().is_code(provider.address_of(symbol) - provider.bias);
}

// Writing what is there already would still cost the page its sharing.
bool holds_already(const MappedLibrary& library, const link::Relocation& relocation, const link::Binding& binding) {
  if (!link::is_whole_address(*relocation.type) || binding.kind != link::Binding::Kind::address ||
      !binding.definition || ElfLibrary::of(*binding.definition.object).life.state != LibraryState::mapped) {
    return false;
  }
  const uint64_t value = link::compute(*relocation.type, binding.value, relocation.addend, {}, 0);
  return library.image.bytes_from(relocation.place).read<uint64_t>(0) == value;
}

}  // namespace

Result<void> replay_member(const MemberView& member, link::Objects providers, MappedLibrary& library, Binder& binder,
                           std::vector<link::Fixup>& fixups) {
  for (const uint16_t used : member.uses) {
    if (used >= providers.size()) return damaged();
    library.add_use(ElfLibrary::of(*providers[used]));
  }
  link::Relocator relocator(library);
  const LinkAddress start = library.image.layout().start();
  std::span<const Place> places = member.places;
  const arch::Architecture& architecture = library.image.architecture();
  const arch::RelocationType* type = &architecture.relative_type();
  // Without this, each binding would wait for its symbol.
  for (const Binding& stored : member.bindings) {
    if (stored.provider < providers.size())
      __builtin_prefetch(providers[stored.provider]->image.symbols().at(elf::SymbolIndex{stored.provider_symbol}), 0,
                         2);
  }
  for (const Binding& stored : member.bindings) {
    if (type->number != stored.relocation_type) type = architecture.relocation_type(stored.relocation_type);
    link::Relocation relocation{.place = start, .type = type, .symbol = elf::SymbolIndex{stored.symbol}};
    if (type == nullptr || is_never_stored(type->kind)) return damaged();
    if (stored.place_count == 0 || stored.place_count > places.size()) return damaged();
    link::Binding binding;
    if (stored.provider == Binding::bind_again) {
      relocation.addend = places.front().addend;
      DLGRAFT_TRY_ASSIGN(binding, relocator.binding_of(relocation, binder));
    } else if (stored.provider == Binding::taken_over) {
      const Takeover* takeover = takeover_numbered(stored.provider_symbol);
      if (takeover == nullptr) return damaged();
      binding = link::Binding::to(takeover_for(*takeover, &library));
    } else {
      const link::Object* provider = stored.provider < providers.size() ? providers[stored.provider] : nullptr;
      const elf::Symbol* symbol =
          provider ? provider->image.symbols().at(elf::SymbolIndex{stored.provider_symbol}) : nullptr;
      if (symbol == nullptr || is_ifunc_outside_code(*provider, *symbol)) return damaged();
      binding = binder.bind_to({provider, symbol}, false);
    }
    for (const Place& place : places.first(stored.place_count)) {
      relocation.place = start + place.offset;
      relocation.addend = place.addend;
      if (stored.provider == Binding::bind_again && holds_already(library, relocation, binding)) continue;
      if (!relocator.apply_plain(relocation, binding)) DLGRAFT_TRY(relocator.apply(relocation, binding, fixups));
    }
    places = places.subspan(stored.place_count);
  }
  return {};
}

}  // namespace dlgraft::loader::prepared
