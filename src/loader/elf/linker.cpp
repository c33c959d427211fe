// link::GroupLinker refuses what it can. This adds the steps that commit the group to the process.
#include "loader/elf/linker.h"

#include "link/group_linker.h"
#include "loader/elf/binder.h"
#include "loader/elf/lazy_calls.h"
#include "loader/elf/tls_shortage.h"
#include "loader/state.h"
#include "runtime/fatal.h"

namespace dlgraft::loader {
namespace {

using arch::RelocationKind;
using link::Binding;
using link::Fixup;

[[noreturn]] void call_to_inert_ifunc() {
  runtime::fatal_error("an IFUNC was called in a library that was loaded without running its code");
}

std::optional<runtime::TlsHome> find_tls_home(const std::byte* address) { return known_host().find_tls_home(address); }

// Each import once, in the order of loading and of each library's symbol table.
[[gnu::cold]] std::vector<link::Import> each_once(std::span<const link::Import> all) {
  std::vector<link::Import> imports(all.begin(), all.end());
  std::ranges::sort(imports, {}, [](const link::Import& import) {
    return std::pair(ElfLibrary::of(*import.importer).load_order(), import.symbol);
  });
  const auto is_same = [](const link::Import& a, const link::Import& b) { return a.symbol == b.symbol; };
  imports.erase(std::unique(imports.begin(), imports.end(), is_same), imports.end());
  return imports;
}

class LiveLinker final : link::GroupLinker {
 public:
  LiveLinker(ElfLoad& load, MappedLibrary& root) : load_(load), root_(root) {}

  Result<void> run() {
    list_members();
    DLGRAFT_TRY(strategy_.begin_linking(scope_.objects()));
    load_.page_copier().finish();
    transaction_.stopwatch().lap(root_, DLGRAFT_PHASE_RELOCATE);
    DLGRAFT_TRY(link(members_));

    strategy_.commit();
    for (const auto step : {place_static_tls, write_fixups, publish, run_ifuncs, seal}) {
      for (Member& member : members_) {
        MappedLibrary& library = MappedLibrary::of(member.object);
        DLGRAFT_TRY(about(library.path(), step(library, member.fixups)));
        transaction_.stopwatch().lap(library, DLGRAFT_PHASE_BIND);
      }
    }
    return {};
  }

 private:
  // Dependencies first, so that a resolver finds the libraries below it complete.
  void list_members() {
    members_.reserve(transaction_.added().size());
    // Relocations of one symbol share a lookup. Counting the symbols costs a page or two, so small libraries are
    // spared.
    constexpr uint64_t few_relocations = 1000;
    uint64_t lookups = 0;
    for (Library* library : transaction_.order()) {
      if (library->is_linked()) continue;
      MappedLibrary& mapped = *MappedLibrary::from(library);
      members_.push_back({mapped});
      if (mapped.is_in(&root_.space())) mapped.set_root(root_, transaction_.request().binds_deep);
      if (!strategy_.looks_up_symbols()) continue;
      const elf::Dynamic& dynamic = mapped.image.dynamic();
      const uint64_t symbolic = dynamic.relocations.size() - dynamic.relative_count + dynamic.plt_relocations.size();
      lookups +=
          symbolic < few_relocations ? symbolic : std::min<uint64_t>(symbolic, mapped.image.symbols().all().size());
    }
    scope_ = link::Scope(scope_of(root_, root_.find_group()), lookups);
  }

  // ---- What link::GroupLinker asks. ----

  Result<void> relocate(Member& member) override {
    MappedLibrary& library = MappedLibrary::of(member.object);
    // A part of the C library serves every namespace, so it must not bind to this one's libraries.
    const link::Scope own_scope = library.is_in(&root_.space()) ? link::Scope() : link::Scope(scope_of(library), 0);
    LiveBinder binder(library, own_scope.objects().empty() ? scope_ : own_scope,
                      transaction_.request().is_lazy ? LiveBinder::Moment::lazy_load : LiveBinder::Moment::load);
    DLGRAFT_TRY(strategy_.relocate(library, binder, member.fixups));
    transaction_.stopwatch().lap(library, DLGRAFT_PHASE_BIND);
    return binder.take_outcome();
  }

  bool is_code(Address address) const override {
    const ElfLibrary* other = ElfLibrary::from(library_at(address));
    if (other == nullptr) other = known_host().find_by_address(address);
    return link::is_code_in(scope_.objects(), address) || (other != nullptr && other->is_code(address));
  }

  std::vector<std::string> later_copies(const link::Object& object) override {
    // With no folder, it came from no search; and the process may not be allowed to look at files.
    if (object.module.is_host() || object.module.requester()->origin.empty()) return {};
    return load_.search().later_copies(object.path(), object.module.requester()->parent.get());
  }

  bool checks_versions() const override { return strategy_.looks_up_symbols(); }

  bool may_bind_lazily(const link::Object& object, const link::Relocation& relocation) const override {
    return transaction_.request().is_lazy && relocation.type->kind == RelocationKind::jump_slot &&
           can_bind_lazily(object.image, *object.image.symbols().at(relocation.symbol));
  }

  Result<void> on_fault(const link::Object&, std::string_view, Error error) override { return error; }

  [[gnu::cold]] Result<void> on_unresolved(std::span<const link::Import> missing,
                                           std::span<const link::Import> denied) override {
    if (!denied.empty()) return link::denied_imports(each_once(denied));
    link::ObjectList loaded;
    for (const HostLibrary* library : known_host().libraries()) {
      // The host could be unloading a module that it opened late, unless something here uses it.
      if (library->is_initial() || library->has_users()) loaded.push_back(library);
    }
    for_each_library([&](const Library& library) {
      if (library.as_elf() != nullptr) loaded.push_back(library.as_elf());
    });
    const auto copies = [&](const link::Object& object) { return later_copies(object); };
    Error error = link::missing_symbols(each_once(missing), {scope_.objects(), loaded, copies});
    if (platform::has_export_table()) error.message += link::export_table_hint;
    return std::move(error).about(root_.path());
  }

  // ---- The commit. Each step is taken for the whole group before the next, as references cross libraries. ----

  static Result<void> place_static_tls(MappedLibrary& library, link::Fixups& fixups) {
    for (const Fixup& fixup : fixups) {
      if (fixup.relocation.type->kind != RelocationKind::tls_static || fixup.binding.kind != Binding::Kind::tls)
        continue;
      ElfLibrary& provider = ElfLibrary::of(*fixup.binding.definition.object);
      auto placed = provider.tls().make_static(&find_tls_home);
      if (placed && !*placed) placed = handle_tls_shortage(*state.linking, *provider.image.tls());
      if (!placed) return &provider == &library ? placed.take_error() : placed.take_error().about(provider.path());
      if (provider.is_linked()) DLGRAFT_TRY(provider.tls().fill_static_block());
    }
    return {};
  }

  static Result<void> write_tls(const MappedLibrary& library, const Fixup& fixup) {
    const auto& [relocation, binding] = fixup;
    const bool is_absent = binding.kind == Binding::Kind::absent;
    runtime::TlsModule* module = is_absent ? nullptr : &ElfLibrary::of(*binding.definition.object).tls();
    const uint64_t offset = binding.value + static_cast<uint64_t>(relocation.addend);
    if (relocation.type->kind == RelocationKind::tls_descriptor) {
      const auto descriptor = module ? module->descriptor(offset) : runtime::TlsDescriptor::absent(relocation.addend);
      std::memcpy(library.image.memory_at(relocation.place), &descriptor, sizeof descriptor);
      return {};
    }
    if (module == nullptr) return {};
    if (relocation.type->kind == RelocationKind::tls_module) return link::store(library, relocation, module->id());
    return link::store(library, relocation, static_cast<uint64_t>(module->static_offset()) + offset);
  }

  [[gnu::noinline]] static Result<void> write_all_but_ifuncs(MappedLibrary& library, link::Fixups& fixups) {
    for (const Fixup& fixup : fixups) {
      if (fixup.binding.kind == Binding::Kind::unresolved) {
        const elf::Symbol& symbol = *library.image.symbols().at(fixup.relocation.symbol);
        DLGRAFT_TRY_ASSIGN(const Address stub, make_lazy_call(library, symbol));
        DLGRAFT_TRY(link::store(library, fixup.relocation, stub.value));
      } else if (fixup.binding.kind != Binding::Kind::indirect) {
        DLGRAFT_TRY(write_tls(library, fixup));
      }
    }
    std::erase_if(fixups, [](const Fixup& fixup) { return fixup.binding.kind != Binding::Kind::indirect; });
    return {};
  }

  static Result<void> write_fixups(MappedLibrary& library, link::Fixups& fixups) {
    if (!fixups.empty()) DLGRAFT_TRY(write_all_but_ifuncs(library, fixups));
    if (library.is_from_object_files) DLGRAFT_TRY(library.complete_objects(fixups));
    library.relocate_dynamic_section();
    return library.protect();
  }

  static Result<void> publish(MappedLibrary& library, link::Fixups& /*fixups*/) {
    library.publish();
    return {};
  }

  static Result<void> run_ifuncs(MappedLibrary& library, link::Fixups& fixups) {
    // A library's own resolvers go last, as they may call functions that are IFUNCs elsewhere.
    for (const bool is_own : {false, true}) {
      for (const Fixup& fixup : fixups) {
        if ((fixup.binding.definition.object == &library) == is_own) DLGRAFT_TRY(run_ifunc(library, fixup));
      }
    }
    return {};
  }

  [[gnu::noinline]] static Result<void> run_ifunc(MappedLibrary& library, const Fixup& fixup) {
    const link::Relocation& relocation = fixup.relocation;
    Address function(fixup.binding.value);
    if (ElfLibrary::of(*fixup.binding.definition.object).runs_code()) {
      function = arch::call_ifunc_resolver(function);
    } else if (relocation.type->width >= sizeof function) {  // a narrower field need not reach dlgraft
      function = address_of(&call_to_inert_ifunc);
    }
    const int64_t addend = relocation.type->kind == RelocationKind::irelative ? 0 : relocation.addend;
    const uint64_t value = link::compute(*relocation.type, function.value, addend, library.bias + relocation.place, 0);
    const bool is_in_text =
        !library.image.layout().segment_holding(relocation.place, relocation.type->width)->is_writable();
    if (is_in_text) DLGRAFT_TRY(library.mapping().make_all_writable(library.image));
    DLGRAFT_TRY(link::store(library, relocation, value));
    return is_in_text ? library.protect() : Result<void>();
  }

  static Result<void> seal(MappedLibrary& library, link::Fixups& /*fixups*/) {
    if (library.image.tls()) DLGRAFT_TRY(library.tls().fill_static_block());
    return library.mapping().seal_relro(library.image);
  }

  ElfLoad& load_;
  MappedLibrary& root_;
  Transaction& transaction_ = load_.transaction();
  Strategy& strategy_ = load_.strategy();
  arena::Vector<Member> members_;
  link::Scope scope_;
};

}  // namespace

Result<void> link_group(ElfLoad& load, MappedLibrary& root) { return LiveLinker(load, root).run(); }

}  // namespace dlgraft::loader
