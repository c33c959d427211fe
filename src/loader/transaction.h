// One attempt at a load: find, map, link, then initialise. Until its root has a handle, nothing but the transaction
// keeps the new libraries, so a failure at any step leaves no trace.
#pragma once

#include <variant>

#include "link/dependency_walk.h"
#include "loader/backend.h"
#include "loader/lock.h"
#include "loader/namespace.h"
#include "loader/trace.h"

namespace dlgraft::loader {

struct Request {
  Namespace* space = nullptr;  // the caller keeps it alive
  SharedPolicy policy = {};
  Library* caller = nullptr;  // the loaded code, or the host's module, that asks; null is the program

  bool is_dlopen = false;       // it searches as the system loader does, where the two differ
  bool is_lazy = false;         // RTLD_LAZY
  bool only_if_loaded = false;  // RTLD_NOLOAD
  bool promotes = false;        // RTLD_GLOBAL
  bool keeps = false;           // RTLD_NODELETE
  bool binds_deep = false;      // RTLD_DEEPBIND
  bool opens_archives = true;
  bool takes_dlls = true;
  bool takes_object_code = false;  // the root may be an object file or a static archive
  // What DLLs have given to AddDllDirectory, for the root and its dependencies.
  std::span<const std::string> dll_folders = {};
};

// How far an attempt may use the policy's cache folder.
enum class CacheUse : uint8_t { read_and_write, write, none };

// The outcome of an attempt that is to be undone and made again.
struct Restart {
  CacheUse cache_use;
  // Runs in between, without the loader's lock.
  void (*action)(const arena::String& argument) = nullptr;
  arena::String argument = {};
  bool needs_zlib = false;  // then `argument` is the error that the lack of it gave
};

class Transaction final : public link::DependencyWalk {
 public:
  using RootFinder = FunctionRef<Result<Library*>(Transaction&)>;

  Transaction(const Request& request, CacheUse cache_use);
  ~Transaction();

  // The root with a new handle, or an error, or the call for another attempt.
  std::variant<Result<Library*>, Restart> run(RootFinder find_root);

  // ---- For the backends. ----
  const Request& request() const { return request_; }
  const Policy& policy() const { return *request_.policy; }
  CacheUse cache_use() const { return cache_use_; }
  Registry& registry() const { return request_.space->registry(policy().run_code); }
  link::Files& files() { return files_; }
  // A format laps it after each phase of each library.
  Stopwatch& stopwatch() { return stopwatch_; }
  // The libraries that it has mapped, the root first.
  link::ModulesAs<Library> added() const { return DependencyWalk::added(); }
  // Once all are found: the root and all that it needs, each after its dependencies.
  std::span<Library* const> order() const { return order_; }

  // Seeks the library that was asked for, by the rules of each format in turn.
  Result<Library*> find_root(std::string_view name);
  // Null if the host has no provider, or that has no such library.
  Result<Library*> ask_provider(std::string_view name, const link::SharedRequester& requester);
  // The library that is loaded from this file already, or else a new one of whichever format it has.
  Result<Library*> take(const link::Source& source, const Provenance& provenance);
  // Makes a mapped library part of the load, and registers it by its file and the names that it was asked for by. A
  // null `space` is the request's.
  Result<void> adopt(std::unique_ptr<Library> library, const link::Source& source, const Provenance& provenance,
                     Namespace* space = nullptr);

  // Runs `body`, which may let go of the lock unless a library has been added.
  Result<void> with_lock_free_if_idle(FunctionRef<Result<void>()> body);

  // Pass the result up as any error, and run() gives the Restart.
  Error restart(Restart how);

 private:
  Result<link::Module*> locate(std::string_view name, link::Module& importer) override;
  Result<void> visit(link::Module& module) override;

  // For a format that the link has not left out.
  Backend::Load& load_of(link::Format format);
  Result<Library*> attempt(RootFinder find_root);
  void start_linking();
  void stop_linking();
  bool hides_from_inner_loads() const;
  void set_hidden(bool is_hidden);
  Result<void> check_reuse(const Library& library, bool is_root) const;

  [[gnu::cold, gnu::noinline]] bool restarts_for_zlib(const Error& error);

  Holds holds_;  // first, so that it collects when all else has gone
  const Request& request_;
  CacheUse cache_use_;
  link::Files files_;
  std::optional<LockKept> kept_;
  Transaction* outer_;  // in whose linking this one began
  bool has_had_inner_load_ = false;
  std::array<std::unique_ptr<Backend::Load>, link::format_count> loads_;
  arena::Vector<Library*> order_;
  Stopwatch stopwatch_;
  uint64_t search_ns_ = 0;
  std::optional<Restart> restart_;
};

// These take the lock, and return the root with a new handle. With only_if_loaded, a library that exists but is not
// loaded gives null and no error.
Result<Library*> load(const Request& request, Transaction::RootFinder find_root);
Result<Library*> load_by_name(const Request& request, std::string_view name);
Result<Library*> load_source(const Request& request, const link::Source& source);

// Gives up one handle; false if the library had none. `closer` is the namespace of the code that asks, or null for the
// host.
bool free_handle(Library& library, const Namespace* closer = nullptr);
// Backend::release_unused() for each format. Call it under the lock, after giving up a use other than by free_handle().
void release_unused() noexcept;

}  // namespace dlgraft::loader
