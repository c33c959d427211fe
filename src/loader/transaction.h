// One load: find, map, bind, publish, then initialise. Until its root has a handle, nothing but the transaction keeps
// the new libraries, so a failure at any step leaves no trace.
#pragma once

#include <functional>

#include "link/search.h"
#include "loader/lock.h"
#include "loader/namespace.h"
#include "loader/trace.h"
#include "os/page_copier.h"

namespace dlgraft::loader {

class Host;
namespace prepared {
class Plan;
}

using SharedRequester = std::shared_ptr<const link::Requester>;

struct Request {
  Namespace* space = nullptr;  // the caller keeps it alive
  SharedPolicy policy = {};
  Library* caller = nullptr;  // the loaded code, or the host's module, that asks; null is the program
  // As dlopen's flags.
  bool is_lazy = false;
  bool only_if_loaded = false;
  bool promotes = false;
  bool keeps = false;
  bool binds_deep = false;
};

// How an image was come by.
struct Provenance {
  std::string_view asked_name = {};  // a further name that it answers to
  SharedRequester requester = {};
  bool has_path = true;  // the source's name is a path, and no mere label
};

// How far an attempt at a load may use prepared images.
enum class CacheUse : uint8_t { read_and_write, write, none };

class Transaction final : link::CacheAnswers, Pinned {
 public:
  Transaction(const Request& request, CacheUse& cache_use);
  ~Transaction();

  const Request& request() const { return request_; }
  const Policy& policy() const { return *request_.policy; }
  Registry& registry() const { return request_.space->registry(policy().run_code); }
  // The host's modules, looked at once a load.
  Result<Host*> host();
  link::Search& search();
  // Fails, as for a file that does not exist, if the policy keeps loads off the file system.
  Result<void> check_may_open(std::string_view name) const;
  // A format laps it after each phase of each library.
  Stopwatch& stopwatch() { return stopwatch_; }
  os::PageCopier& page_copier() { return page_copier_; }
  // The libraries that it has added, the root first.
  const std::vector<Library*>& fresh() const { return fresh_; }

  // By ELF's rules: what is loaded already, the host's copy, the provider's image, then a search.
  Result<Library*> find(std::string_view name, const SharedRequester& requester);
  // Null if the host has no provider, or that has no such library.
  Result<Library*> ask_provider(std::string_view name, const SharedRequester& requester);
  // The library that is loaded from this file already, or else a new one of whichever format it has.
  Result<Library*> take(const link::Source& source, const Provenance& provenance);
  // For a format: makes a mapped library part of the load, and registers it by its file and the names that it was
  // asked for by. Its find_dependencies() is called in its turn. A null `space` is the request's.
  Library& adopt(std::unique_ptr<Library> library, const link::Source& source, const Provenance& provenance,
                 Namespace* space = nullptr);

  // Return this error to have the load undone, `action` run without the lock, and the load tried again.
  Error restart_after(std::function<void()> action);
  Error restart_with(CacheUse cache_use);
  CacheUse cache_use() const { return cache_use_; }

  // Whether the load has so far met just the files that a prepared image was made from. What was proven of them then
  // still holds; if anything turns out to differ, the load starts again.
  bool is_replaying() const;

  std::unique_ptr<prepared::Plan> prepared_plan;  // null unless prepared images are in use

 private:
  friend Result<Library*> load(const Request&, FunctionRef<Result<Library*>(Transaction&)>);

  std::string_view ld_cache_answer(std::string_view name) override;
  Result<Library*> run(FunctionRef<Result<Library*>(Transaction&)> find_root);
  Result<void> link(Library& root);
  Result<void> check_reuse(const Library& library, bool is_root) const;

  const Request& request_;
  CacheUse& cache_use_;
  std::optional<LockKept> kept_;
  Host* host_ = nullptr;
  std::optional<link::Search> search_;
  Stopwatch stopwatch_;
  os::PageCopier page_copier_;
  uint64_t search_ns_ = 0;
  std::vector<Library*> fresh_;
  Library* root_ = nullptr;
  bool is_from_memory_ = false;
  std::function<void()> before_restart_;
};

// These take the lock, and return the root with a new handle. With only_if_loaded, a library that exists but is not
// loaded gives null and no error.
Result<Library*> load(const Request& request, FunctionRef<Result<Library*>(Transaction&)> find_root);
Result<Library*> load_by_name(const Request& request, std::string_view name);
Result<Library*> load_source(const Request& request, const link::Source& source);
// False if it had no handle. `closer` is the namespace of the code that asks, or null for the host.
bool free_handle(Library& library, const Namespace* closer = nullptr);

}  // namespace dlgraft::loader
