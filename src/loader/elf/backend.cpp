// Which library an ELF name or file stands for.
#include "loader/elf/backend.h"

#include <execinfo.h>

#include "arch/native.h"
#include "link/identify.h"
#include "loader/elf/host.h"
#include "loader/elf/mapped_library.h"
#include "loader/lifetime.h"
#include "loader/prepared/plan.h"
#include "os/process.h"
#include "runtime/static_host.h"

namespace dlgraft::loader {
namespace {

using link::SystemRole;

Result<std::unique_ptr<MappedLibrary>> map_library(Transaction& transaction, const link::Source& source,
                                                   elf::Layout layout, const Provenance& provenance) {
  std::unique_ptr<prepared::Plan>& plan = transaction.prepared_plan;
  if (transaction.fresh().empty() && transaction.cache_use() != CacheUse::none && !(plan && plan->has_root(source))) {
    plan = prepared::Plan::begin(transaction, source);
  }
  DLGRAFT_TRY_ASSIGN(ImageMapping mapping, plan ? plan->map(source, layout) : ImageMapping::create(source, layout));
  const Bytes excerpt = plan ? plan->next_excerpt() : Bytes();
  DLGRAFT_TRY_ASSIGN(elf::Image image, elf::Image::parse(std::move(layout), mapping.first_segment(), excerpt));
  DLGRAFT_TRY(link::check_may_be_opened(image.dynamic()));
  return std::make_unique<MappedLibrary>(std::move(image), std::move(mapping), source, provenance);
}

// A part of glibc that the host has not loaded. It uses libc's private symbols, so it must come from libc's folder.
Result<Library*> map_companion(Transaction& transaction, std::string_view name, const HostLibrary& libc) {
  const std::string path = join_path(directory_of(libc.path), name);
  const auto map = [&]() -> Result<Library*> {
    DLGRAFT_TRY_ASSIGN(const link::Source source, link::Source::open(path));
    DLGRAFT_TRY(link::identify(source));
    DLGRAFT_TRY_ASSIGN(elf::Layout layout, link::read_elf_layout(source, &arch::native()));
    const Provenance provenance{.asked_name = name};
    DLGRAFT_TRY_ASSIGN(auto library, map_library(transaction, source, std::move(layout), provenance));
    return &transaction.adopt(std::move(library), source, provenance, &Namespace::the_system());
  };
  return about(path, map());
}

// glibc loads libgcc_s for itself when it first unwinds, and thread cancellation works only through that copy.
Error load_unwinder(Transaction& transaction) {
  static constinit bool has_tried = false;
  if (std::exchange(has_tried, true)) return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, "libgcc_s.so.1: glibc cannot load it");
  return transaction.restart_after([] {
    void* frame = nullptr;
    backtrace(&frame, 1);
  });
}

}  // namespace

Result<Library*> find_shared_by_name(Transaction& transaction, std::string_view name) {
  DLGRAFT_TRY_ASSIGN(Host* const host, transaction.host());
  const SystemRole role = link::system_role(name);
  if (role == SystemRole::companion) {
    Registry& registry = Namespace::the_system().registry(transaction.policy().run_code);
    if (Library* mapped = registry.find_by_name(name)) return mapped;
  }
  if (!link::is_always_shared(role) && !transaction.request().space->sees_host()) return nullptr;
  if (HostLibrary* library = host->find_by_name(name)) return host->share(*library, transaction);
  if (!link::is_always_shared(role)) return nullptr;
  HostLibrary* libc = host->find_by_name("libc.so.6");
  if (libc == nullptr) {
    return fail(
        DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name},
        ": the host is a static program without an export table; link it with `pkg-config --libs dlgraft-static`");
  }
  if (role == SystemRole::core || (role != SystemRole::merged && runtime::static_host() != nullptr)) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name},
                ": the host has no such library, and a second C runtime cannot be loaded");
  }
  if (role == SystemRole::merged) return libc;
  DLGRAFT_TRY(transaction.check_may_open(name));
  if (role == SystemRole::unwinder) return load_unwinder(transaction);
  return map_companion(transaction, name, *libc);
}

Result<Library*> find_cxx_runtime_without_files(Transaction& transaction, std::string_view name,
                                                const link::Requester* requester) {
  if (link::system_role(name) != SystemRole::cxx_runtime) return nullptr;
  const bool has_own_folder =
      transaction.policy().opens_files &&
      transaction.search().for_each_folder(requester, [](const std::string&, link::SearchRule rule) {
        return rule == link::SearchRule::option || rule == link::SearchRule::rpath || rule == link::SearchRule::runpath;
      });
  HostLibrary* library = has_own_folder ? nullptr : Host::known().find_by_name(name);
  if (library == nullptr) return nullptr;
  return Host::known().share(*library, transaction);
}

Result<Library*> map_elf(Transaction& transaction, const link::Source& source, const Provenance& provenance) {
  DLGRAFT_TRY_ASSIGN(Host* const host, transaction.host());
  DLGRAFT_TRY_ASSIGN(elf::Layout layout, link::read_elf_layout(source, &arch::native()));
  if (HostLibrary* same = host->find_by_file(source, layout)) {
    if (transaction.request().space->sees_host() || same->role() != SystemRole::none) {
      return host->share(*same, transaction);
    }
  }
  DLGRAFT_TRY_ASSIGN(auto library, map_library(transaction, source, std::move(layout), provenance));
  const std::string_view soname = library->image.dynamic().soname;
  if (link::is_always_shared(link::system_role(soname))) {
    if (source.file() != nullptr) return find_shared_by_name(transaction, soname);
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is ", Untrusted{soname},
                ", of which a process can have only the system's copy");
  }
  if (!provenance.has_path && transaction.policy().debuggable) DLGRAFT_TRY(library->make_debuggable(source));
  MappedLibrary& adopted = *library;
  transaction.adopt(std::move(library), source, provenance);
  transaction.registry().add_name(adopted, soname);
  if (!transaction.is_replaying() && !transaction.request().only_if_loaded) {
    adopted.mapping().copy_busy_pages(adopted.image, source, transaction.page_copier());
    transaction.stopwatch().lap(adopted, DLGRAFT_PHASE_RELOCATE);
  }
  return &adopted;
}

Result<SharedRequester> requester_for(Transaction& transaction, std::string_view name) {
  DLGRAFT_TRY_ASSIGN(Host* const host, transaction.host());
  Library* const caller = transaction.request().caller;
  if (MappedLibrary* mapped = MappedLibrary::from(caller)) return mapped->requester();
  if (!transaction.policy().opens_files) return SharedRequester();
  const bool needs_origin = name.find('$') != std::string_view::npos ||
                            os::environment_variable("LD_LIBRARY_PATH").find('$') != std::string_view::npos;
  return (ElfLibrary::from(caller) ? *static_cast<HostLibrary*>(caller) : host->program()).requester(needs_origin);
}

void promote(Library& root, Namespace& space, bool run_code) {
  ElfLibrary* library = ElfLibrary::from(&root);
  if (library == nullptr) return;
  library->prepare_for_lookups();
  std::vector<const link::Object*>& promoted = space.registry(run_code).promoted;
  for (const link::Object* object : library->group()) {
    ElfLibrary& member = ElfLibrary::of(*object);
    if (std::ranges::find(promoted, object) != promoted.end()) continue;
    if (member.space() == nullptr && space.sees_host() && static_cast<HostLibrary&>(member).is_initial()) continue;
    if (member.space() == &space) {
      static_cast<MappedLibrary&>(member).note_promotion();
    } else {
      // It is in no table of its own namespace that would take it out of this one's scope, so it stays.
      member.life.is_kept = true;
    }
    promoted.push_back(object);
  }
}

void keep_undeletable(std::span<Library* const> libraries) noexcept {
  for (Library* library : libraries) {
    const MappedLibrary* mapped = MappedLibrary::from(library);
    if (mapped == nullptr || !mapped->runs_code()) continue;
    // Loading libstdc++ again is slow. One that has bound to a plugin goes with it, or the plugin could never go.
    const bool is_lone_cxx_runtime =
        link::system_role(mapped->name()) == SystemRole::cxx_runtime &&
        std::ranges::all_of(mapped->uses(), [](Library* used) { return ElfLibrary::from(used)->is_shared(); });
    library->life.is_kept |= (mapped->image.dynamic().flags_1 & DF_1_NODELETE) != 0 || is_lone_cxx_runtime;
  }
}

void release_unused_host_libraries() noexcept { Host::known().release_unused(); }

}  // namespace dlgraft::loader
