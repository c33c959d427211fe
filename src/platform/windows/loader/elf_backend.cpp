#include "platform/windows/loader/elf_backend.h"

#include "arch/native.h"
#include "link/binder.h"
#include "link/group_linker.h"
#include "link/search.h"
#include "loader/transaction.h"
#include "platform/windows/loader/elf_library.h"
#include "runtime/fatal.h"

namespace dlgraft::loader {
namespace {

using link::Binding;

constexpr std::string_view flags_advice =
    "\n  An ELF plugin for a Windows host is built with -shared -fPIC -ffreestanding -nostdlib -fno-stack-protector "
    "-mno-red-zone -fstack-clash-protection, and C++ also with -fno-exceptions -fno-rtti -fno-threadsafe-statics "
    "-fno-use-cxa-atexit. The host defines what it "
    "imports.";

Error needs_linux(std::string_view what) { return fail(DLGRAFT_ERROR_UNSUPPORTED, what, flags_advice); }

// A linker names these whether or not anything is taken from them, so the imports decide.
bool is_linux_runtime(std::string_view soname) {
  return std::ranges::any_of(platform::all_profiles, [&](const platform::SystemProfile* system) {
    return system->role_of(soname) != platform::SystemRole::none;
  });
}

// Both are reached through %fs, which Windows does not keep.
Result<void> check_needs_no_thread_pointer(const elf::Image& image) {
  bool has_tls = image.tls() != nullptr;
  bool checks_stack = false;
  bool has_global_guard = false;
  for (const elf::Symbol& symbol : image.symbols().all()) {
    has_tls = has_tls || elf::type_of(symbol) == elf::stt_tls;
    checks_stack = checks_stack || (!elf::is_defined(symbol) && image.symbols().is_named(symbol, "__stack_chk_fail"));
    has_global_guard = has_global_guard || image.symbols().is_named(symbol, "__stack_chk_guard");
  }
  if (has_tls) {
    return needs_linux(
        "it has thread-local variables (TLS), which ELF code cannot have on Windows; make them ordinary ones");
  }
  if (!checks_stack || has_global_guard) return {};
  return needs_linux("it has a stack protector, which reads TLS that ELF code does not have on Windows");
}

[[noreturn]] void DLGRAFT_SYSV call_to_inert_ifunc() {
  runtime::fatal_error("an IFUNC was called in a library that was loaded without running its code");
}

class BareBinder final : public link::Binder {
 public:
  BareBinder(BareElfLibrary& library, const link::Scope& scope, const link::ImportPolicy& defined_alone)
      : Binder(library, scope, defined_alone, {}), library_(library) {}

  // It asks the resolver itself, so as to lend the lock. There is no dlopen family for an interposer to stand in for.
  Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override {
    if (!elf::is_defined(symbol) && elf::type_of(symbol) != elf::stt_tls) {
      const elf::SymbolQuery query = importer.image.symbols().query_for(symbol, purpose);
      const LockLent lent;
      const auto supplied = library_.policy()->imports.supplied(query.name, query.version ? query.version->name : "",
                                                                importer.path().c_str());
      if (supplied) return Binding::to(dlgraft::address_of(*supplied));
    }
    is_interposed_ = false;
    const Binding binding = Binder::resolve(importer, symbol, purpose);
    if (!is_interposed_) return binding;
    return elf::binding_of(symbol) == elf::stb_weak ? Binding{Binding::Kind::absent, 0, {}} : Binding();
  }

 private:
  Binding bind_to(link::Definition definition, const elf::SymbolQuery& /*query*/) override {
    library_.add_use(BareElfLibrary::of(*definition.object));
    return Binding::to(definition);
  }
  Address address_of(link::Interposer /*interposer*/) override {
    is_interposed_ = true;
    return {};
  }

  BareElfLibrary& library_;
  bool is_interposed_ = false;
};

class BareElfLoad final : public Backend::Load, link::GroupLinker {
 public:
  explicit BareElfLoad(Transaction& transaction) : transaction_(transaction) {}

  // A path may lead to either format. Of other names, those that do not look like ELF's go by Windows' rules.
  Result<Library*> find_root(std::string_view name) override {
    const bool is_ours = is_path(name) || name.ends_with(".so") || name.find(".so.") != name.npos ||
                         Backend::of(link::Format::pe) == nullptr;
    if (is_ours) return find(name, nullptr);
    Library* const loaded = transaction_.registry().find_by_name(name);
    return loaded != nullptr && loaded->as_elf() != nullptr ? loaded : nullptr;
  }

  Result<Library*> find_dependency(std::string_view name, Library& importer) override {
    if (transaction_.policy().imports.provides(name) || is_linux_runtime(name)) return nullptr;
    return find(name, importer.requester());
  }

  Result<Library*> map(const link::Source& source, const Provenance& provenance) override {
    DLGRAFT_TRY_ASSIGN(auto owned, BareElfLibrary::map(source, provenance));
    BareElfLibrary& library = *owned;
    DLGRAFT_TRY(check_needs_no_thread_pointer(library.image));
    DLGRAFT_TRY(transaction_.adopt(std::move(owned), source, provenance));
    transaction_.registry().add_name(library, library.image.dynamic().soname);
    return &library;
  }

  Result<void> find_dependencies(Library& library) override { return transaction_.find_needed(*library.as_elf()); }

  Result<void> link(Library& root) override {
    root_ = &BareElfLibrary::of(*root.as_elf());
    scope_ = link::Scope(root_->scope(), 0);
    arena::Vector<Member> members;
    for (Library* library : transaction_.order()) {
      if (!library->is_linked()) members.push_back({*library->as_elf()});
    }
    DLGRAFT_TRY(GroupLinker::link(members));
    for (const auto step : {protect, run_ifuncs}) {
      for (const Member& member : members) {
        DLGRAFT_TRY(about(member.object.path(), step(BareElfLibrary::of(member.object), member.fixups)));
        transaction_.stopwatch().lap(BareElfLibrary::of(member.object), DLGRAFT_PHASE_BIND);
      }
    }
    return {};
  }

 private:
  Result<Library*> find(std::string_view name, const link::SharedRequester& requester) {
    if (!is_path(name)) {
      if (Library* loaded = transaction_.registry().find_by_name(name)) return loaded;
      if (auto provided = transaction_.ask_provider(name, requester); !provided || *provided != nullptr)
        return provided;
    }
    link::Search search(link::SearchSettings::of_process(transaction_.files(), transaction_.policy().search_paths));
    auto found = search.find(name, requester.get());
    if (found) return transaction_.take(found->source, {is_path(name) ? "" : name, requester});
    if (!is_path(name) || found.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND) return found.take_failure();
    // A library outlives its file, and one from memory may have been given a path for a name.
    Library* const loaded = transaction_.registry().find_by_name(name);
    if (loaded != nullptr && (is_absolute(name) || !loaded->file())) return loaded;
    auto provided = transaction_.ask_provider(name, requester);
    return provided && *provided == nullptr ? found.take_error() : provided;
  }

  Result<void> relocate(Member& member) override {
    BareElfLibrary& library = BareElfLibrary::of(member.object);
    link::Relocator relocator(library);
    DLGRAFT_TRY(relocator.apply_relative());
    transaction_.stopwatch().lap(library, DLGRAFT_PHASE_RELOCATE);
    // An allow-list is about the host's own exports, which a plugin never gets here.
    link::ImportPolicy defined_alone;
    defined_alone.symbols = library.policy()->imports.symbols;
    BareBinder binder(library, scope_, defined_alone);
    DLGRAFT_TRY(relocator.apply_symbolic(binder, member.fixups));
    transaction_.stopwatch().lap(library, DLGRAFT_PHASE_BIND);
    return {};
  }

  bool is_code(Address address) const override { return link::is_code_in(scope_.objects(), address); }
  std::vector<std::string> later_copies(const link::Object& /*object*/) override { return {}; }
  Result<void> on_fault(const link::Object& /*object*/, std::string_view /*subject*/, Error error) override {
    return error;
  }

  Result<void> on_unresolved(std::span<const link::Import> missing, std::span<const link::Import> /*denied*/) override {
    std::vector<link::Import> imports(missing.begin(), missing.end());
    std::ranges::sort(imports, {}, &link::Import::symbol);
    const auto is_same = [](const link::Import& a, const link::Import& b) { return a.symbol == b.symbol; };
    imports.erase(std::unique(imports.begin(), imports.end(), is_same), imports.end());
    const auto no_copies = [](const link::Object&) { return std::vector<std::string>(); };
    Error error = link::missing_symbols(imports, {scope_.objects(), {}, no_copies});
    const auto has_runtime = [](const link::Import& import) {
      return std::ranges::any_of(import.importer->image.dynamic().dependencies, is_linux_runtime,
                                 &elf::Dependency::name);
    };
    if (std::ranges::any_of(imports, has_runtime)) {
      error =
          needs_linux(concat("it needs a C library of Linux, which a Windows host does not have:\n  ", error.message));
    } else {
      error.message +=
          "\n  In a Windows host only dlgraft_options_define_symbol, a resolver and other ELF plugins supply imports.";
    }
    return std::move(error).about(root_->path());
  }

  static Result<void> protect(BareElfLibrary& library, const link::Fixups& fixups) {
    for (const auto& [relocation, binding] : fixups) {
      const elf::Segment* const home = library.image.layout().segment_holding(relocation.place, relocation.type->width);
      if (binding.kind != Binding::Kind::indirect) return needs_linux("it has a relocation for TLS");
      if (!home->is_writable()) return needs_linux("it has a text relocation for an IFUNC");
    }
    return library.protect(false);
  }

  static Result<void> run_ifuncs(BareElfLibrary& library, const link::Fixups& fixups) {
    for (const auto& [relocation, binding] : fixups) {
      const Address function = library.policy()->run_code ? arch::call_ifunc_resolver(Address(binding.value))
                                                          : Address(reinterpret_cast<uintptr_t>(call_to_inert_ifunc));
      const int64_t addend = relocation.type->kind == arch::RelocationKind::irelative ? 0 : relocation.addend;
      DLGRAFT_TRY(
          link::store(library, relocation,
                      link::compute(*relocation.type, function.value, addend, library.bias + relocation.place, 0)));
    }
    return library.protect(true);
  }

  Transaction& transaction_;
  BareElfLibrary* root_ = nullptr;
  link::Scope scope_;
};

class BareElfBackend final : public Backend {
  std::unique_ptr<Load> begin(Transaction& transaction) override { return std::make_unique<BareElfLoad>(transaction); }
};

}  // namespace

Backend* make_bare_elf_backend() { return new BareElfBackend; }

}  // namespace dlgraft::loader
