// A library of either format: what the transaction, the namespaces and the collector need to know of it.
// Unless a comment says otherwise, everything here needs the loader's lock.
#pragma once

#include <array>

#include "base/function_ref.h"
#include "link/source.h"
#include "loader/policy.h"
#include "os/thread.h"
#include "runtime/image_list.h"

namespace dlgraft::loader {

class Namespace;
class Transaction;

enum class LibraryState : uint8_t {
  mapped,  // its transaction is still running
  linked,
  initializing,
  ready,
  failed,  // its initialiser did, so it is handed to nobody
  finalized,
};

class Library : Pinned {
 public:
  virtual ~Library() = default;

  // ---- Facts that do not change, and so need no lock. ----

  dlgraft_format format() const { return format_; }
  dlgraft_origin origin() const { return origin_; }
  // The soname, or else the file name.
  const std::string& name() const { return name_; }
  // The path, or the name that was given in its place.
  virtual const std::string& location() const = 0;
  // Null for the host's own copy of a library.
  Namespace* space() const { return space_; }
  const SharedPolicy& policy() const { return policy_; }
  runtime::ImageEntry& entry() { return entry_; }
  const runtime::ImageEntry& entry() const { return entry_; }
  static Library& owner_of(const runtime::ImageEntry& entry) { return *static_cast<Library*>(entry.owner); }

  // For a library that has a handle, without the lock. `version` may be null. Nothing if there is no such symbol, or if
  // it cannot be had; then lookup_error() says why.
  virtual std::optional<void*> find_symbol(const char* symbol, const char* version) = 0;
  virtual Error lookup_error(const char* symbol, const char* version) = 0;
  virtual void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const = 0;
  virtual void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const = 0;

  // ---- The steps of a life, in their order. ----

  // Finds each through the transaction, and passes it to add_dependency().
  virtual Result<void> find_dependencies(Transaction& /*transaction*/) { return {}; }
  // Whether a load under another import policy can have it as a dependency: it would be bound in the same way.
  virtual bool binds_alike_under(const Policy& other) const { return policy_->has_same_import_policy(other); }
  // Called before each handle is given out.
  virtual void prepare_for_lookups() {}
  // Whether its initialiser goes before those of the rest of its load, its dependencies included.
  virtual bool initializes_first() const { return false; }
  // These two run without the lock, and only if the policy runs code. A failed initialize() cleans up after itself.
  virtual Result<void> initialize() { return {}; }
  virtual void finalize(bool /*is_process_ending*/) {}
  // No further load may find it. Its finalisers have yet to run. It may be called twice.
  virtual void unregister() noexcept {}
  // Nothing may lead to it any longer. What it uses is still there; by the time of the destructor it may not be.
  virtual void withdraw() noexcept {}

  // ---- The graph. ----

  // In the image's order.
  const std::vector<Library*>& dependencies() const { return dependencies_; }
  // The dependencies, and every other library that it has bound to. They stay loaded for as long as it does.
  const std::vector<Library*>& uses() const { return uses_; }
  void add_dependency(Library& dependency);
  void add_use(Library& used);
  // The library itself, then its dependencies breadth first.
  std::vector<Library*> closure();

  // Lets runtime::image_at() and library_at() find it, until it is withdrawn.
  void claim_addresses();

  // The collector's and the transaction's bookkeeping.
  struct Life {
    LibraryState state = LibraryState::mapped;
    bool is_kept = false;       // until its namespace goes
    bool is_registered = true;  // loads can find it
    bool has_claimed_addresses = false;
    bool is_finalizing = false;    // `loader_thread` is unloading it, and its finaliser has not ended
    bool is_pending_root = false;  // its load has yet to reach its initialiser
    os::ThreadId loader_thread = os::ThreadId::none;  // the one that loads it, then the one that initialises it
    size_t outer_handles = 0;                         // each keeps the namespace alive
    size_t inner_handles = 0;                         // opened by code in its own namespace
    size_t holds = 0;                                 // work in progress, such as pending thread_local destructors
    size_t users = 0;                                 // the libraries that have it in uses()
    uint64_t load_order = 0;
    uint64_t initialization_order = 0;
    std::optional<link::FileStamp> file;
    bool pins_inode = false;  // a mapping of the file keeps its inode number from being reused
    std::vector<std::string> names;

    // Collecting allocates nothing, so its lists run through the libraries.
    Library* next_suspect = nullptr;
    Library* next_to_visit = nullptr;
    Library* next_doomed = nullptr;
    size_t suspect_users = 0;
    bool is_suspect = false;
    bool is_reachable = false;
  } life;

  std::array<uint64_t, DLGRAFT_PHASE_INITIALIZE + 1> phase_ns{};

 protected:
  // It occupies the whole pages from `start` to `end`.
  Library(dlgraft_format format, dlgraft_origin origin, std::string_view name, Address start, Address end);

  std::vector<Library*> dependencies_;
  dlgraft_origin origin_;

 private:
  friend class Namespace;

  dlgraft_format format_;
  std::string name_;
  Namespace* space_ = nullptr;
  SharedPolicy policy_ = plain_policy();
  std::vector<Library*> uses_;
  runtime::ImageEntry entry_;
};

// Among those that dlgraft mapped. It takes no lock.
Library* library_at(Address address);

}  // namespace dlgraft::loader
