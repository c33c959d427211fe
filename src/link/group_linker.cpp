#include "link/group_linker.h"

#include "arch/native.h"

namespace dlgraft::link {
namespace {

// Linkers round PT_GNU_RELRO up to a page, which may take it past the end of its segment.
bool is_relro_sound(const elf::Layout& layout) {
  const elf::Segment* const relro = layout.find(elf::pt_gnu_relro);
  if (!relro || relro->memory_size == 0) return true;
  const uint64_t page = layout.architecture().load_address.smallest_page;
  const uint64_t span = align_up(layout.end(), page) - align_down(layout.start(), page);
  return layout.segment_holding(relro->address, 1) != nullptr && relro->memory_size <= span + layout.alignment();
}

// Sorted.
[[gnu::cold]] arena::Vector<const void*> places_bound_by_symbol(const elf::Image& image) {
  arena::Vector<const void*> places;
  for (const elf::Rela& entry : image.dynamic().relocations) {
    if (elf::r_sym(entry.r_info) != 0) places.push_back(image.bytes_from(LinkAddress(entry.r_offset)).data());
  }
  std::ranges::sort(places);
  return places;
}

bool overlaps(const Object& object, const Relocation& relocation, std::span<const uint64_t> array) {
  const Address place = address_of(object.image.memory_at(relocation.place));
  const Address start = address_of(array.data());
  return place < start + array.size_bytes() && start < place + relocation.type->width;
}

// What an IFUNC gives is not known until it has run, so its resolver, which lies near that, stands in for it.
Result<void> check_ifunc_fits(const Object& object, const Fixup& fixup) {
  const Relocation& relocation = fixup.relocation;
  return check_fits(
      object, relocation,
      compute(*relocation.type, fixup.binding.value, relocation.addend, object.bias + relocation.place, 0));
}

}  // namespace

Result<void> check_may_be_opened(const elf::Image& image) {
  if ((image.dynamic().flags_1 & elf::df_1_pie) != 0) {
    return bad_image("it is a position-independent executable program, not a shared library")
        .phrased("cannot dynamically load position-independent executable");
  }
  if ((image.dynamic().flags_1 & elf::df_1_noopen) != 0) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it was linked with -z nodlopen, so it may be loaded only with a program")
        .phrased("shared object cannot be dlopen()ed");
  }
  return is_relro_sound(image.layout()) ? Result<void>() : bad_image("its RELRO range lies outside the image");
}

Result<void> check_isa_level(const elf::Image& image) {
  const unsigned needed = image.isa_level();
  if (needed <= 1 || needed <= arch::hwcaps_folders().size() + 1) return {};
  const std::string_view cpu = image.architecture().name;
  return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it needs a CPU of the ISA level ", cpu, "-v", needed,
              ", and this one reaches only ", cpu, "-v", arch::hwcaps_folders().size() + 1,
              "; rebuild it with a lower -march")
      .phrased("CPU ISA level is lower than required");
}

Result<void> GroupLinker::link(std::span<Member> members) {
  for (const Member& member : members) {
    if (checks_versions()) DLGRAFT_TRY(check_versions(member.object));
  }

  arena::Vector<Import> missing;
  arena::Vector<Import> denied;
  for (Member& member : members) {
    const Object& object = member.object;
    Result<void> outcome = relocate(member);
    if (outcome) outcome = check_relocated(member);
    if (!outcome) DLGRAFT_TRY(on_fault(object, {}, outcome.take_error().about(object.path())));
    for (const auto& [relocation, binding] : member.fixups) {
      if (binding.kind != Binding::Kind::unresolved) continue;
      if (!binding.is_denied && may_bind_lazily(object, relocation)) continue;
      (binding.is_denied ? denied : missing).push_back({&object, object.image.symbols().at(relocation.symbol)});
    }
  }
  return missing.empty() && denied.empty() ? Result<void>() : on_unresolved(missing, denied);
}

Result<void> GroupLinker::check_versions(const Object& importer) {
  const auto copies = [&](const Object& object) { return later_copies(object); };
  std::string_view file;
  const Object* provider = nullptr;
  for (const elf::Version& version : importer.image.symbols().needed_versions()) {
    if (version.file.empty()) continue;
    // A dependency's versions come in a run.
    if (std::exchange(file, version.file).data() != version.file.data()) provider = importer.needed_as(file);
    if (provider == nullptr) continue;
    auto checked = check_version(importer, version, *provider, copies);
    if (!checked) DLGRAFT_TRY(on_fault(importer, version.name, checked.take_error()));
  }
  return {};
}

Result<void> GroupLinker::check_relocated(const Member& member) const {
  const Object& object = member.object;
  const elf::Dynamic& dynamic = object.image.dynamic();
  const auto not_code = [] { return bad_image("one of its initialisers or finalisers is not in executable code"); };
  for (const Fixup& fixup : member.fixups) {
    if (fixup.binding.kind == Binding::Kind::indirect) {
      DLGRAFT_TRY(check_ifunc_fits(object, fixup));
    } else if (fixup.binding.kind != Binding::Kind::unresolved &&
               (overlaps(object, fixup.relocation, dynamic.init.array) ||
                overlaps(object, fixup.relocation, dynamic.fini.array))) {
      return not_code();
    } else if (fixup.binding.kind == Binding::Kind::tls &&
               fixup.relocation.type->kind == arch::RelocationKind::tls_static) {
      // The block lies near the thread pointer, so the offset within it decides.
      DLGRAFT_TRY(
          check_fits(object, fixup.relocation, fixup.binding.value + static_cast<uint64_t>(fixup.relocation.addend)));
    }
  }

  // An entry that waits for a Fixup is still zero, and passes as padding. Another image's code counts only if a symbol
  // led there: an offset that happens to reach it would make the verdict depend on where the images lie.
  arena::Vector<const void*> bound;
  for (const auto array : {dynamic.init.array, dynamic.fini.array}) {
    for (const uint64_t& entry : array) {
      if (is_padding(entry) || object.is_code(Address(entry))) continue;
      if (bound.empty()) bound = places_bound_by_symbol(object.image);
      if (!std::ranges::binary_search(bound, &entry) || !is_code(Address(entry))) return not_code();
    }
  }
  return {};
}

}  // namespace dlgraft::link
