#include "loader/transaction.h"

#include "link/identify.h"
#include "link/order.h"
#include "loader/elf/backend.h"
#include "loader/elf/host.h"
#include "loader/lifetime.h"
#include "loader/lock.h"
#include "loader/pe/backend.h"
#include "loader/prepared/plan.h"

namespace dlgraft::loader {
namespace {

// From the last load that succeeded, so that one which fails leaves no mapping behind.
std::shared_ptr<const link::CacheFile>& kept_cache_file() {
  static Immortal<std::shared_ptr<const link::CacheFile>> file;
  return *file;
}

Result<Library*> finish(const Request& request, Library& root, std::span<Library* const> order) {
  const Namespace* opener = request.caller != nullptr ? request.caller->space() : nullptr;
  if (request.promotes) promote(root, *request.space, request.policy->run_code);
  // An initialiser that opens the library being loaded gets it as it is, as with glibc.
  if (!root.life.is_pending_root || root.life.loader_thread != os::current_thread()) {
    if (root.life.state == LibraryState::linked) root.life.loader_thread = os::current_thread();
    root.life.is_pending_root = true;
    const ScopeExit end([&] { root.life.is_pending_root = false; });
    DLGRAFT_TRY(initialize(order));
  }
  add_handle(root, opener);
  root.life.is_kept |= request.keeps;
  keep_undeletable(order);
  return &root;
}

}  // namespace

Transaction::Transaction(const Request& request, CacheUse& cache_use)
    : request_(request), cache_use_(cache_use), stopwatch_(request.policy->timing) {
  // A caller in the host must outlast any new look at the host's modules.
  if (request.caller != nullptr) ++request.caller->life.holds;
}

Transaction::~Transaction() {
  if (request_.caller != nullptr) {
    --request_.caller->life.holds;
    suspect(*request_.caller);
  }
  for (Library* library : fresh_) {
    if (library->life.state == LibraryState::mapped) library->space()->registry_of(*library).remove(*library);
    --library->life.holds;
    suspect(*library);
  }
  kept_.reset();
  if (root_ != nullptr) {
    drop_hold(*root_);
  } else {
    collect();
  }
}

Result<Host*> Transaction::host() {
  if (host_ == nullptr) {
    DLGRAFT_TRY_ASSIGN(host_, Host::current());
  }
  return host_;
}

link::Search& Transaction::search() {
  return search_ ? *search_
                 : search_.emplace(link::SearchSettings::of_process(policy().search_paths), kept_cache_file(),
                                   static_cast<CacheAnswers*>(this));
}

std::string_view Transaction::ld_cache_answer(std::string_view name) {
  if (fresh_.empty() && cache_use_ == CacheUse::read_and_write) prepared_plan = prepared::Plan::guess(*this, name);
  return prepared_plan ? prepared_plan->ld_cache_answer(name) : "";
}

Result<void> Transaction::check_may_open(std::string_view name) const {
  if (policy().opens_files) return {};
  return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{name},
              ": it is not loaded, and the options allow no file to be opened");
}

Result<Library*> Transaction::find(std::string_view name, const SharedRequester& requester) {
  const bool is_path = name.find('/') != std::string_view::npos;
  if (!is_path) {
    if (Library* loaded = registry().find_by_name(name)) return loaded;
    DLGRAFT_TRY_ASSIGN(Library * library, find_shared_by_name(*this, name));
    if (library == nullptr) {
      DLGRAFT_TRY_ASSIGN(library, ask_provider(name, requester));
    }
    if (library == nullptr && (is_from_memory_ || !policy().opens_files)) {
      DLGRAFT_TRY_ASSIGN(library, find_cxx_runtime_without_files(*this, name, requester.get()));
    }
    if (library != nullptr) return library;
  }
  auto allowed = check_may_open(name);
  auto found = allowed ? search().find(name, requester.get()) : allowed.take_error();
  if (!found) {
    // A library outlives its file, and one from memory may have been given a path for a name.
    Library* loaded = is_path ? registry().find_by_name(name) : nullptr;
    if (loaded != nullptr && found.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND) return loaded;
    return found.take_error();
  }
  trace(Topic::libs, "libs: ", Untrusted{name}, " is ", Untrusted{found->source.name()}, " (", describe(found->rule),
        ")");
  return take(found->source, {is_path ? "" : name, requester});
}

Result<Library*> Transaction::ask_provider(std::string_view name, const SharedRequester& requester) {
  const auto& provider = policy().provider;
  if (provider.function == nullptr) return nullptr;
  std::string terminated(name);
  size_t size = 0;
  const void* bytes = provider.function(terminated.c_str(), &size, provider.context);
  if (bytes == nullptr) return nullptr;
  return take(link::Source::from_memory({bytes, size}, std::move(terminated)), {name, requester, false});
}

Result<Library*> Transaction::take(const link::Source& source, const Provenance& provenance) {
  if (Library* loaded = registry().find_by_file(source)) {
    registry().add_name(*loaded, provenance.asked_name);
    return loaded;
  }
  if (fresh_.empty()) is_from_memory_ = !provenance.has_path;
  search_ns_ = stopwatch_.lap_ns();
  DLGRAFT_TRY_ASSIGN(const link::Format format, about(source.name(), link::identify(source)));
  const auto map = format == link::Format::elf ? map_elf : map_pe;
  return about(source.name(), map(*this, source, provenance));
}

Library& Transaction::adopt(std::unique_ptr<Library> owned, const link::Source& source, const Provenance& provenance,
                            Namespace* space) {
  if (fresh_.size() == fresh_.capacity()) fresh_.reserve(2 * fresh_.size() + 4);
  const bool is_foreign = space != nullptr && space != request_.space;
  Library& library = is_foreign ? space->adopt(std::move(owned), plain_policy(policy().run_code))
                                : request_.space->adopt(std::move(owned), request_.policy);
  fresh_.push_back(&library);
  library.life.holds = 1;
  library.life.loader_thread = os::current_thread();
  Registry& registry = library.space()->registry_of(library);
  registry.add_file(library, source);
  registry.add_name(library, provenance.asked_name);
  if (!provenance.has_path || source.name().starts_with('/')) registry.add_name(library, source.name());
  library.phase_ns[DLGRAFT_PHASE_SEARCH] = std::exchange(search_ns_, 0);
  trace(Topic::libs, "libs: mapped ", Untrusted{library.location()}, " at ", Hex{library.entry().start.value},
        " in namespace ", library.space()->id());
  stopwatch_.lap(library, DLGRAFT_PHASE_MAP);
  return library;
}

Error Transaction::restart_after(std::function<void()> action) {
  before_restart_ = std::move(action);
  return fail(DLGRAFT_ERROR_SYSTEM, "the host's libraries keep changing");
}

Error Transaction::restart_with(CacheUse cache_use) {
  cache_use_ = cache_use;
  return restart_after([] {});
}

bool Transaction::is_replaying() const { return prepared_plan && prepared_plan->is_replaying(); }

Result<void> Transaction::check_reuse(const Library& library, bool is_root) const {
  if (library.life.state == LibraryState::mapped) {
    if (library.life.load_order >= (fresh_.empty() ? UINT64_MAX : fresh_.front()->life.load_order)) return {};
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, Untrusted{library.location()},
                ": it is still being linked, so a callback of that load cannot use it");
  }
  if (library.space() != request_.space || library.policy()->has_same_import_policy(policy())) return {};
  // Only what the host itself asks for must have been loaded with the very same policy.
  const bool is_strict = is_root && (request_.caller == nullptr || request_.caller->space() == nullptr);
  if (!is_strict && library.binds_alike_under(policy())) return {};
  return fail(DLGRAFT_ERROR_POLICY_CONFLICT, Untrusted{library.location()},
              ": it is already loaded under a different import policy; use the same defined symbols, resolver and "
              "allow-list, or load it into a new namespace");
}

Result<void> Transaction::link(Library& root) {
  if (fresh_.empty()) return {};
  stopwatch_.restart();
  DLGRAFT_TRY(root.format() == DLGRAFT_FORMAT_ELF ? link_elf(*this, root) : link_pe(*this, root));
  if (search_) kept_cache_file() = search_->cache_file();
  for (Library* library : fresh_) library->life.state = LibraryState::linked;
  return {};
}

Result<Library*> Transaction::run(FunctionRef<Result<Library*>(Transaction&)> find_root) {
  kept_.emplace();
  DLGRAFT_TRY_ASSIGN(Library* const root, find_root(*this));
  if (root == nullptr || (request_.only_if_loaded && !fresh_.empty())) return nullptr;
  add_hold(*(root_ = root));
  for (size_t next = 0; next < fresh_.size(); ++next) DLGRAFT_TRY(fresh_[next]->find_dependencies(*this));
  const std::vector<Library*> closure = root->closure();
  for (const Library* library : closure) DLGRAFT_TRY(check_reuse(*library, library == root));
  const std::vector<Library*> order = link::initialization_order<Library>(
      closure, [](const Library& library) -> auto& { return library.dependencies(); });
  DLGRAFT_TRY(link(*root));
  prepared_plan.reset();
  kept_.reset();
  return finish(request_, *root, order);
}

Result<Library*> load(const Request& request, FunctionRef<Result<Library*>(Transaction&)> find_root) {
  // These run under the lock, and may start the first thread.
  if (request.policy->provider.function != nullptr || request.policy->resolver.function != nullptr) add_fork_handlers();
  const LoaderLock lock;
  const ScopeExit tidy(release_unused_host_libraries);
  const bool has_cache = !request.policy->cache_dir.empty() && request.policy->opens_files;
  CacheUse cache_use = has_cache ? CacheUse::read_and_write : CacheUse::none;
  for (unsigned attempts_left = 1024;; --attempts_left) {
    std::function<void()> before_restart;
    {
      Transaction transaction(request, cache_use);
      auto root = transaction.run(find_root);
      if (root || !transaction.before_restart_ || attempts_left == 0) return root;
      before_restart = std::move(transaction.before_restart_);
    }
    const LoaderUnlocked unlocked;
    before_restart();
  }
}

Result<Library*> load_by_name(const Request& request, std::string_view name) {
  if (name.empty()) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the library's name is empty");
  return load(request, [&](Transaction& transaction) -> Result<Library*> {
    DLGRAFT_TRY_ASSIGN(const SharedRequester requester, requester_for(transaction, name));
    auto found = transaction.find(name, requester);
    if (found || found.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND) return found;
    DLGRAFT_TRY_ASSIGN(Library* const dll, find_dll_by_windows_rules(transaction, name));
    if (dll != nullptr) return dll;
    return found;
  });
}

Result<Library*> load_source(const Request& request, const link::Source& source) {
  return load(request, [&](Transaction& transaction) { return transaction.take(source, {.has_path = false}); });
}

bool free_handle(Library& library, const Namespace* closer) {
  const LoaderLock lock;
  const bool had_handle = drop_handle(library, closer);
  release_unused_host_libraries();
  return had_handle;
}

}  // namespace dlgraft::loader
