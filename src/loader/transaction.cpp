#include "loader/transaction.h"

#include "link/identify.h"
#include "link/order.h"
#include "link/problems.h"
#include "loader/state.h"
#include "loader/zlib.h"

namespace dlgraft::loader {
namespace {

constexpr link::Format all_formats[] = {link::Format::elf, link::Format::pe};

bool is_not_found(const Result<Library*>& found) {
  return found ? *found == nullptr : found.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND;
}

[[gnu::cold]] Error dll_refused() {
  return bad_image(
             "it is a Windows DLL, which a caller of dlopen would call with the wrong convention. Use "
             "dlgraft_load_library, or in Python dlgraft.CDLL")
      .phrased("invalid ELF header");
}

}  // namespace

Transaction::Transaction(const Request& request, CacheUse cache_use)
    : request_(request),
      cache_use_(cache_use),
      files_({request.policy->archives, request.policy->opens_files, request.opens_archives, state.zlib}),
      outer_(state.linking),
      stopwatch_(request.policy->timing) {
  // A caller in the host must outlast any new look at the host's modules.
  if (request.caller != nullptr) holds_.add(*request.caller);
  if (outer_ != nullptr) outer_->set_hidden(true);
}

Transaction::~Transaction() {
  stop_linking();
  if (outer_ != nullptr) outer_->set_hidden(false);
  for (Library* library : added()) {
    if (!library->is_linked()) registry_of(*library).remove(*library);
  }
}

// A load may begin in the middle of another, from the host's malloc. It maps copies of its own of what the outer one
// has half linked, and if those stay, the outer one starts again. A resolver or a provider could go on so without end,
// so where there is one, and below the second load, a half-linked library is an error.
bool Transaction::hides_from_inner_loads() const {
  return outer_ == nullptr && policy().provider.function == nullptr && policy().imports.resolver.function == nullptr;
}

void Transaction::set_hidden(bool is_hidden) {
  if (!hides_from_inner_loads()) return;
  has_had_inner_load_ = true;
  for (Library* library : added()) Registry::set_hidden(*library, is_hidden);
}

void Transaction::start_linking() {
  kept_.emplace();
  state.linking = this;
}

void Transaction::stop_linking() {
  if (kept_) state.linking = outer_;
  kept_.reset();
}

Result<void> Transaction::with_lock_free_if_idle(FunctionRef<Result<void>()> body) {
  if (!added().empty()) return body();
  stop_linking();
  const ScopeExit go_on([&] { start_linking(); });
  return body();
}

Backend::Load& Transaction::load_of(link::Format format) {
  std::unique_ptr<Backend::Load>& load = loads_[static_cast<size_t>(format)];
  if (!load) load = Backend::of(format)->begin(*this);
  return *load;
}

// If no format finds it, the first one's account of the search stands.
Result<Library*> Transaction::find_root(std::string_view name) {
  Result<Library*> first = nullptr;
  for (const link::Format format : all_formats) {
    if (Backend::of(format) == nullptr || (format == link::Format::pe && !request_.takes_dlls)) continue;
    Result<Library*> found = load_of(format).find_root(name);
    if (!is_not_found(found)) return found;
    if (first) first = std::move(found);
  }
  return first;
}

Result<link::Module*> Transaction::locate(std::string_view name, link::Module& importer) {
  DLGRAFT_TRY_ASSIGN(Library* const found,
                     load_of(importer.format()).find_dependency(name, static_cast<Library&>(importer)));
  return found;
}

Result<void> Transaction::visit(link::Module& module) {
  return load_of(module.format()).find_dependencies(static_cast<Library&>(module));
}

Result<Library*> Transaction::ask_provider(std::string_view name, const link::SharedRequester& requester) {
  const auto& provider = policy().provider;
  if (provider.function == nullptr) return nullptr;
  size_t size = 0;
  const void* bytes = nullptr;
  {
    const LockLent lent;
    bytes = provider.function(arena::String(name).c_str(), &size, provider.context);
  }
  if (bytes == nullptr) return nullptr;
  return take(link::Source::from_memory({bytes, size}, name), {name, requester, false});
}

Result<Library*> Transaction::take(const link::Source& source, const Provenance& provenance) {
  if (Library* loaded = registry().find_by_file(source.stamp())) {
    registry().add_name(*loaded, provenance.asked_name);
    return loaded;
  }
  search_ns_ = stopwatch_.lap_ns();
  const bool links_objects = link::is_object_code(source) && request_.takes_object_code && added().empty();
  DLGRAFT_TRY_ASSIGN(const link::Format format,
                     links_objects ? link::Format::elf : about(source.name(), link::identify(source)));
  if (Backend::of(format) == nullptr) return link::no_backend(format).about(source.name());
  if (format == link::Format::pe && !request_.takes_dlls) return dll_refused().about(source.name());
  Backend::Load& load = load_of(format);
  return about(source.name(), links_objects ? load.map_objects(source, provenance) : load.map(source, provenance));
}

Result<void> Transaction::adopt(std::unique_ptr<Library> owned, const link::Source& source,
                                const Provenance& provenance, Namespace* space) {
  DLGRAFT_TRY(check_depth(*owned));
  holds_.reserve_one();
  const bool is_foreign = space != nullptr && space != request_.space;
  Library& library = is_foreign ? space->adopt(std::move(owned), plain_policy(policy().run_code))
                                : request_.space->adopt(std::move(owned), request_.policy);
  holds_.add(library);
  add(library);

  Registry& registry = registry_of(library);
  registry.add_file(library, source);
  registry.add_name(library, provenance.asked_name);
  if (!provenance.has_path || is_path(source.name())) registry.add_name(library, source.name());

  library.phase_ns[DLGRAFT_PHASE_SEARCH] = std::exchange(search_ns_, 0);
  trace(Topic::libs, "libs: mapped ", Untrusted{library.path()}, " at ", Hex{library.start().value}, " in namespace ",
        library.space().id());
  stopwatch_.lap(library, DLGRAFT_PHASE_MAP);
  return {};
}

Error Transaction::restart(Restart how) {
  restart_ = std::move(how);
  return Error::restart();
}

Result<void> Transaction::check_reuse(const Library& library, bool is_root) const {
  if (!library.is_linked()) {
    if (!added().empty() && library.load_order() >= added()[0]->load_order()) return {};
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, Untrusted{library.path()},
                ": it is still being linked, so a callback of that load cannot use it");
  }
  if (!library.is_in(request_.space) || library.policy() == request_.policy) return {};
  if (library.policy()->imports == policy().imports) return {};
  // Only what the host itself asks for must have been loaded with the very same policy.
  const bool is_strict = is_root && (request_.caller == nullptr || request_.caller->is_host());
  if (!is_strict && library.binds_alike_under(policy().imports)) return {};
  return fail(DLGRAFT_ERROR_POLICY_CONFLICT, Untrusted{library.path()},
              ": it is already loaded under a different import policy; use the same defined symbols, resolver and "
              "allow-list, or load it into a new namespace");
}

Result<Library*> Transaction::attempt(RootFinder find_root) {
  start_linking();
  DLGRAFT_TRY_ASSIGN(Library* const root, find_root(*this));
  if (root == nullptr || (request_.only_if_loaded && !added().empty())) return nullptr;
  if (request_.is_dlopen && !request_.only_if_loaded && root->as_elf() && root->as_elf()->is_from_object_files)
    return link::object_file_error().about(root->path());
  if (root->format() == link::Format::pe && !request_.takes_dlls) return dll_refused().about(root->path());
  holds_.add(*root);

  DLGRAFT_TRY(walk());
  const arena::Vector<Library*> closure = root->closure();
  for (const Library* library : closure) DLGRAFT_TRY(check_reuse(*library, library == root));
  order_ = link::initialization_order<Library>(closure, [](const Library& library) { return library.dependencies(); });

  if (!added().empty()) {
    stopwatch_.restart();
    DLGRAFT_TRY(load_of(root->format()).link(*root));
  }
  for (auto& load : loads_) load.reset();
  for (Library* library : added()) {
    if (has_had_inner_load_ && registry_of(*library).has_linked_copy(*library)) return restart({cache_use_});
  }
  for (Library* library : added()) library->mark_linked();
  stop_linking();
  root->prepare_for_lookups();

  if (request_.promotes) root->promote(*request_.space, policy().run_code);
  DLGRAFT_TRY(state.init_fini.initialize(*root, order_));
  const Library* const caller = request_.caller;
  Collector::add_handle(*root, caller != nullptr && !caller->is_host() ? &caller->space() : nullptr);
  if (request_.keeps) Hold::for_good(*root);
  for (Library* library : order_) {
    if (library->asks_to_stay()) library->keep();
  }
  return root;
}

std::variant<Result<Library*>, Restart> Transaction::run(RootFinder find_root) {
  Result<Library*> root = attempt(find_root);
  if (root || !(root.error().is_restart || restarts_for_zlib(root.error()))) return root;
  return std::move(*restart_);
}

bool Transaction::restarts_for_zlib(const Error& error) {
  if (!files_.has_lacked_zlib()) return false;
  restart_ = Restart{cache_use_, nullptr, arena::String(error.message), true};
  return true;
}

Result<Library*> load(const Request& request, Transaction::RootFinder find_root) {
  const Policy& policy = *request.policy;
  const LoaderLock lock;
  const ScopeExit tidy(release_unused);
  CacheUse cache_use = !policy.cache_dir.empty() && policy.opens_files ? CacheUse::read_and_write : CacheUse::none;
  constexpr unsigned most_attempts = 1024;
  for (unsigned attempts = 0; attempts < most_attempts; ++attempts) {
    auto outcome = Transaction(request, cache_use).run(find_root);
    const Restart* const restart = std::get_if<Restart>(&outcome);
    if (restart == nullptr) return std::move(*std::get_if<Result<Library*>>(&outcome));
    cache_use = restart->cache_use;
    if (restart->needs_zlib) DLGRAFT_TRY(load_zlib(policy, restart->argument));
    const LoaderUnlocked unlocked;
    if (restart->action != nullptr) restart->action(restart->argument);
  }
  return fail(DLGRAFT_ERROR_SYSTEM, "the host's libraries keep changing");
}

Result<Library*> load_by_name(const Request& request, std::string_view name) {
  if (name.empty()) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the library's name is empty");
  return load(request, [&](Transaction& transaction) { return transaction.find_root(name); });
}

Result<Library*> load_source(const Request& request, const link::Source& source) {
  return load(request, [&](Transaction& transaction) { return transaction.take(source, {.has_path = false}); });
}

bool free_handle(Library& library, const Namespace* closer) {
  const LoaderLock lock;
  const bool had_handle = state.collector.drop_handle(library, closer);
  release_unused();
  return had_handle;
}

void release_unused() noexcept {
  state.for_each_backend([](Backend& backend) { backend.release_unused(); });
}

}  // namespace dlgraft::loader
