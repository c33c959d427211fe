// Counts the uses of libraries and namespaces, and unloads those that have none left. Everything here needs the
// loader's lock. A function that gives up a use may release the lock for a while, to run finalisers.
#pragma once

#include <atomic>
#include <utility>

#include "base/arena.h"
#include "base/lifetime.h"
#include "runtime/readers.h"

namespace dlgraft::loader {

class Library;
class Namespace;

// Why a library stays.
class UseCounts {
 public:
  ~UseCounts();

  // The library's dependencies, and every other library that it has bound to. They stay loaded for as long as it does.
  const arena::Vector<Library*>& uses() const { return uses_; }
  void add_use(Library& used);
  // Keeps the library loaded for as long as its namespace lives.
  void keep() { is_kept_ = true; }

  // ---- For lookups, which have a ReadSection in place of the lock. ----
  // Whether the collector has decided to unload it.
  bool is_condemned() const { return (claims_ & condemned) != 0; }
  // add_use() without the lock: it records a claim, which the next collection turns into a use. False if `used` is
  // condemned and this library is not.
  bool claim(Library& used);
  // Keeps it until the process ends. False if it is condemned.
  bool claim_for_good();

  bool has_users() const { return users_ != 0; }
  bool has_inner_handles() const { return inner_handles_ != 0; }
  bool is_in_use() const {
    return (users_ | inner_handles_ | outer_handles_ | holds_) != 0 || is_kept_ || is_claimed();
  }

 private:
  friend class Collector;
  friend class Hold;
  friend class Holds;

  struct Claim : arena::Allocated {
    UseCounts* user;
    Library* used;
    Claim* next_of_user;
    Claim* next_pending;
  };
  static constexpr uint64_t condemned = uint64_t{1} << 63;

  bool is_claimed() const { return (claims_ & ~condemned) != 0; }

  arena::Vector<Library*> uses_;
  std::atomic<Claim*> own_claims_{nullptr};
  std::atomic<uint64_t> claims_{0};  // of others on it, that have yet to become uses; and the bit `condemned`
  uint32_t users_ = 0;               // the libraries that have it in uses()
  uint32_t suspect_users_ = 0;
  size_t outer_handles_ = 0;  // each keeps the namespace alive
  size_t inner_handles_ = 0;  // opened by code in its own namespace
  size_t holds_ = 0;

  // Collecting allocates nothing, so its lists run through the libraries.
  Library* next_suspect_ = nullptr;
  Library* next_to_visit_ = nullptr;
  Library* next_unused_ = nullptr;
  runtime::Readers::Epoch safe_epoch_ = 0;  // once it is withdrawn
  bool is_suspect_ = false;
  bool is_reachable_ = false;
  bool is_kept_ = false;
};

// Keeps a namespace alive. It may be empty.
class NamespaceRef {
 public:
  explicit NamespaceRef(Namespace* space = nullptr) noexcept;
  NamespaceRef(NamespaceRef&& other) noexcept : space_(other.release()) {}
  NamespaceRef& operator=(NamespaceRef other) noexcept {
    std::swap(space_, other.space_);
    return *this;
  }
  ~NamespaceRef();

  // release() hands the reference to an owner without a destructor, such as a handle of the C interface. adopt() takes
  // it back.
  Namespace* release() noexcept { return std::exchange(space_, nullptr); }
  static NamespaceRef adopt(Namespace* space) noexcept;

  Namespace* get() const { return space_; }

 private:
  Namespace* space_;
};

// Keeps a library and its namespace loaded while work on it is in progress. The library may be null.
class Hold : Pinned {
 public:
  explicit Hold(Library* library) noexcept;
  ~Hold();

  static void for_good(Library& library) noexcept;

 private:
  Library* library_;
  NamespaceRef space_;
};

// Keeps many libraries, whose namespaces the caller keeps, and lets go of them in one collection.
class Holds : Pinned {
 public:
  ~Holds();

  // Makes room, so that the next add() cannot fail.
  void reserve_one();
  void add(Library& library);

 private:
  arena::Vector<Library*> libraries_;
};

class Collector {
 public:
  // A handle that code in the library's own namespace opened does not keep that namespace alive; if it did, a plugin
  // that never closes one would pin them both. `opener` is that code's namespace, or null for the host.
  static void add_handle(Library& library, const Namespace* opener = nullptr);
  // False if the library has no handle.
  bool drop_handle(Library& library, const Namespace* closer = nullptr) noexcept;

  // The next library in a list of those that are being unloaded together.
  static Library* next_unused(const Library& library);
  // Whether a reader may still be looking at a library that has been unloaded, and so at what that used.
  bool has_withdrawn() const { return withdrawn_ != nullptr; }
  // Turns the claims that lookups have made into uses.
  void settle_claims() noexcept;

 private:
  friend class UseCounts;
  friend class Hold;
  friend class Holds;
  friend class NamespaceRef;

  static bool is_anchored(const Library& library);
  static void mark_reachable(Library& first);
  // Marks a library that may have lost its last use.
  void suspect(Library& library) noexcept;
  // Unloads the suspects that have indeed lost their last use, dependency cycles included.
  void collect() noexcept;
  Library* find_unused();
  bool condemn(Library* unused);
  void finalize_and_suspect(Library* unused);
  void withdraw(Library* unused);
  void wait_for_readers();
  void delete_withdrawn();
  static void unmap_withdrawn();

  Library* suspects_ = nullptr;
  Library* withdrawn_ = nullptr;  // unloaded, but a reader may still be in them; the newest first
  std::atomic<UseCounts::Claim*> pending_claims_{nullptr};
  bool is_reader_stuck_ = false;
};

}  // namespace dlgraft::loader
