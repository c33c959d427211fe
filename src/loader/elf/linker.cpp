// Links a transaction's ELF libraries. Everything that can be refused is, for the whole group, before any IFUNC
// resolver runs.
#include "link/order.h"
#include "loader/elf/backend.h"
#include "loader/elf/binder.h"
#include "loader/elf/host.h"
#include "loader/elf/lazy_calls.h"
#include "loader/prepared/plan.h"
#include "runtime/fatal.h"
#include "runtime/static_host.h"

namespace dlgraft::loader {
namespace {

using arch::RelocationKind;
using link::Binding;
using link::Fixup;

[[noreturn]] void call_to_inert_ifunc() {
  runtime::fatal_error("an IFUNC was called in a library that was loaded without running its code");
}

// A fresh library, and what is left to write in it.
struct Member {
  MappedLibrary& library;
  std::vector<Fixup> fixups = {};
};

class GroupLinker {
 public:
  GroupLinker(Transaction& transaction, MappedLibrary& root) : transaction_(transaction), root_(root) {}

  Result<void> link() {
    list_members();
    if (plan_ != nullptr) DLGRAFT_TRY(plan_->check_scope(scope_.objects()));
    prefault();
    DLGRAFT_TRY(for_each_member(&GroupLinker::relocate));
    if (!denied_.empty()) return link::denied_imports(each_once(denied_));
    if (!missing_.empty()) return missing_symbols();
    if (plan_ != nullptr && !is_replaying()) plan_->store();
    for (const auto step : {&GroupLinker::place_static_tls, &GroupLinker::write_fixups, &GroupLinker::publish,
                            &GroupLinker::check, &GroupLinker::run_ifuncs, &GroupLinker::seal}) {
      DLGRAFT_TRY(for_each_member(step));
    }
    return {};
  }

 private:
  using Step = Result<void> (GroupLinker::*)(Member&);

  Result<void> for_each_member(Step step) {
    for (Member& member : members_) {
      DLGRAFT_TRY(about(member.library.path, (this->*step)(member)));
      transaction_.stopwatch().lap(member.library, DLGRAFT_PHASE_BIND);
    }
    return {};
  }

  // Dependencies first, so that a resolver finds the libraries below it complete.
  void list_members() {
    const std::vector<Library*> order = link::initialization_order<Library>(
        transaction_.fresh(), [](const Library& library) -> auto& { return library.dependencies(); });
    members_.reserve(transaction_.fresh().size());
    // Relocations of one symbol share a lookup. Counting the symbols costs a page or two, so small libraries are
    // spared.
    constexpr uint64_t few_relocations = 1000;
    uint64_t lookups = 0;
    for (Library* library : order) {
      if (library->life.state != LibraryState::mapped) continue;
      MappedLibrary& mapped = *MappedLibrary::from(library);
      members_.push_back({mapped});
      if (mapped.space() == root_.space()) mapped.set_root(root_, transaction_.request().binds_deep);
      const elf::Dynamic& dynamic = mapped.image.dynamic();
      if (is_replaying()) continue;
      const uint64_t symbolic = dynamic.relocations.size() - dynamic.relative_count + dynamic.plt_relocations.size();
      lookups +=
          symbolic < few_relocations ? symbolic : std::min<uint64_t>(symbolic, mapped.image.symbols().all().size());
    }
    scope_ = link::Scope(scope_of(root_), lookups);
  }

  bool is_replaying() const { return transaction_.is_replaying(); }

  void prefault() {
    if (is_replaying()) plan_->copy_busy_pages();
    transaction_.page_copier().finish();
    transaction_.stopwatch().lap(root_, DLGRAFT_PHASE_RELOCATE);
  }

  Result<void> apply_relocations(Member& member, Binder& binder) {
    MappedLibrary& library = member.library;
    if (is_replaying()) return plan_->replay(library, binder, member.fixups);
    if (library.image.dynamic().has_text_relocations()) DLGRAFT_TRY(library.mapping().make_all_writable(library.image));
    link::Relocator relocator(library, plan_ != nullptr ? plan_->observer_for(library) : nullptr);
    DLGRAFT_TRY(relocator.apply_relative());
    transaction_.stopwatch().lap(library, DLGRAFT_PHASE_RELOCATE);
    return relocator.apply_symbolic(binder, member.fixups);
  }

  Result<void> relocate(Member& member) {
    MappedLibrary& library = member.library;
    // A part of glibc serves every namespace, so it must not bind to this one's libraries.
    const link::Scope own_scope = library.space() != root_.space() ? link::Scope(scope_of(library), 0) : link::Scope();
    Binder binder(library, own_scope.objects().empty() ? scope_ : own_scope);
    DLGRAFT_TRY(apply_relocations(member, binder));
    denied_.insert(denied_.end(), binder.denied().begin(), binder.denied().end());
    for (const Fixup& fixup : member.fixups) {
      if (fixup.binding.kind != Binding::Kind::unresolved) continue;
      if (transaction_.request().is_lazy && can_bind_lazily(library, fixup.relocation)) continue;
      missing_.push_back({&library, library.image.symbols().at(fixup.relocation.symbol)});
    }
    return {};
  }

  static std::vector<link::Import> each_once(std::vector<link::Import> imports) {
    const auto key = [](const link::Import& import) {
      return std::pair(ElfLibrary::of(*import.importer).life.load_order, import.symbol);
    };
    std::ranges::sort(imports, {}, key);
    const auto is_same = [](const link::Import& a, const link::Import& b) { return a.symbol == b.symbol; };
    imports.erase(std::unique(imports.begin(), imports.end(), is_same), imports.end());
    return imports;
  }

  [[gnu::cold]] Error missing_symbols() {
    std::vector<const link::Object*> loaded;
    for (const auto& library : Host::known().libraries()) {
      // One that the host opened late could be going at this moment.
      if (library->is_initial() || library->life.users != 0) loaded.push_back(library.get());
    }
    Namespace::for_each([&](Namespace& space) {
      for (const auto& [order, library] : space.libraries()) {
        if (const ElfLibrary* elf = ElfLibrary::from(library.get())) loaded.push_back(elf);
      }
    });
    const auto later_copies = [&](const link::Object& object) {
      const MappedLibrary* library = MappedLibrary::from(&ElfLibrary::of(object));
      return library != nullptr ? library->later_copies(transaction_.search()) : std::vector<std::string>();
    };
    Error error = link::missing_symbols(each_once(missing_), {scope_.objects(), loaded, later_copies});
    if (runtime::static_host() != nullptr) {
      error.message += "\n  A static host offers only what dlgraft-static-exports has put in its export table.";
    }
    return std::move(error).about(root_.path);
  }

  // For the whole group before anything is written, as references cross libraries.
  Result<void> place_static_tls(Member& member) {
    for (const Fixup& fixup : member.fixups) {
      if (fixup.relocation.type->kind != RelocationKind::tls_static || fixup.binding.kind != Binding::Kind::tls)
        continue;
      ElfLibrary& provider = ElfLibrary::of(*fixup.binding.definition.object);
      auto placed = provider.tls().make_static(Host::known());
      if (!placed) return &provider == &member.library ? placed.take_error() : placed.take_error().about(provider.path);
      if (provider.life.state != LibraryState::mapped) DLGRAFT_TRY(provider.tls().fill_static_block(Host::known()));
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
    DLGRAFT_TRY_ASSIGN(const int64_t block, module->make_static(Host::known()));
    return link::store(library, relocation, static_cast<uint64_t>(block) + offset);
  }

  Result<void> write_fixups(Member& member) {
    MappedLibrary& library = member.library;
    for (const Fixup& fixup : member.fixups) {
      if (fixup.binding.kind == Binding::Kind::unresolved) {
        DLGRAFT_TRY_ASSIGN(const Address stub,
                           make_lazy_call(library, *library.image.symbols().at(fixup.relocation.symbol)));
        DLGRAFT_TRY(link::store(library, fixup.relocation, stub.value));
      } else if (fixup.binding.kind != Binding::Kind::indirect) {
        DLGRAFT_TRY(write_tls(library, fixup));
      }
    }
    std::erase_if(member.fixups, [](const Fixup& fixup) { return fixup.binding.kind != Binding::Kind::indirect; });
    return library.mapping().protect(library.image);
  }

  Result<void> publish(Member& member) {
    member.library.publish(Host::known().program());
    return {};
  }

  Result<void> check(Member& member) {
    return member.library.runs_code() ? member.library.check_routines() : Result<void>();
  }

  Result<void> run_ifuncs(Member& member) {
    // Its own resolvers may call functions that are IFUNCs elsewhere.
    for (const bool is_own : {false, true}) {
      for (const Fixup& fixup : member.fixups) {
        if ((fixup.binding.definition.object == &member.library) == is_own)
          DLGRAFT_TRY(run_ifunc(member.library, fixup));
      }
    }
    return {};
  }

  static Result<void> run_ifunc(MappedLibrary& library, const Fixup& fixup) {
    const link::Relocation& relocation = fixup.relocation;
    const Address function = ElfLibrary::of(*fixup.binding.definition.object).runs_code()
                                 ? arch::call_ifunc_resolver(Address(fixup.binding.value))
                                 : address_of(&call_to_inert_ifunc);
    const int64_t addend = relocation.type->kind == RelocationKind::irelative ? 0 : relocation.addend;
    const uint64_t value = link::compute(*relocation.type, function.value, addend, library.bias + relocation.place, 0);
    const bool is_in_text =
        !library.image.layout().segment_holding(relocation.place, relocation.type->width)->is_writable();
    if (is_in_text) DLGRAFT_TRY(library.mapping().make_all_writable(library.image));
    DLGRAFT_TRY(link::store(library, relocation, value));
    return is_in_text ? library.mapping().protect(library.image) : Result<void>();
  }

  Result<void> seal(Member& member) {
    MappedLibrary& library = member.library;
    if (library.image.tls()) DLGRAFT_TRY(library.tls().fill_static_block(Host::known()));
    return library.mapping().seal_relro(library.image);
  }

  Transaction& transaction_;
  MappedLibrary& root_;
  prepared::Plan* const plan_ = transaction_.prepared_plan.get();
  std::vector<Member> members_;
  link::Scope scope_;
  std::vector<link::Import> denied_;
  std::vector<link::Import> missing_;
};

}  // namespace

Result<void> link_elf(Transaction& transaction, Library& root) {
  return GroupLinker(transaction, *MappedLibrary::from(&root)).link();
}

}  // namespace dlgraft::loader
