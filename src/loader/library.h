// A library of either format. Each base class holds what one part of the loader keeps about it, private to that part.
// Unless a comment says otherwise, everything here needs the loader's lock.
#pragma once

#include <array>

#include "base/function_ref.h"
#include "link/module.h"
#include "loader/collector.h"
#include "loader/init_fini.h"
#include "loader/registry.h"
#include "runtime/address_map.h"

namespace dlgraft::loader {

class Library : public link::Module,
                public UseCounts,
                public InitProgress,
                public Registration,
                public arena::Allocated {
 public:
  virtual ~Library() = default;

  // ---- Facts that do not change, and so need no lock. ----
  dlgraft_origin origin() const { return origin_; }
  // The whole pages that it occupies.
  Address start() const { return range_.start; }
  Address end() const { return range_.end; }

  // For a library that has a handle, without the lock. `version` may be null. Nothing if there is no such symbol, or if
  // it cannot be had; then lookup_error() says why.
  virtual std::optional<void*> find_symbol(const char* symbol, const char* version) = 0;
  virtual Error lookup_error(const char* symbol, const char* version) = 0;
  virtual void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const = 0;
  virtual void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const = 0;

  // ---- The graph. ----
  link::ModulesAs<Library> dependencies() const { return Module::dependencies(); }
  void add_dependency(Module& dependency) final;
  // The library itself, then its dependencies breadth first.
  arena::Vector<Library*> closure();

  // ---- The steps of a life, in their order. ----
  // Whether the library would have been bound in the same way under another import policy, so that a load under that
  // policy can use it as a dependency.
  virtual bool binds_alike_under(const link::ImportPolicy& other) const { return policy()->imports == other; }
  // Lets library_at() find it, until it is withdrawn.
  void claim_addresses();
  // RTLD_GLOBAL: adds it and its dependencies to a global scope. False for a format that has none.
  virtual bool promote(Namespace& /*space*/, bool /*run_code*/) { return false; }
  // DF_1_INITFIRST: its initialiser goes before those of the rest of its load, its dependencies included.
  virtual bool initializes_first() const { return false; }
  // These two run without the lock, and only if the policy runs code. A failed initialize() cleans up after itself.
  virtual Result<void> initialize() { return {}; }
  virtual void finalize(bool /*is_process_ending*/) {}
  // Whether finalisers go in the reverse of the order in which initialisers ran, and not by the dependency graph.
  virtual bool finalizes_in_reverse() const { return false; }
  // Called before each handle is given out.
  virtual void prepare_for_lookups() {}
  // DF_1_NODELETE: once its code has run, it stays until the process ends.
  virtual bool is_never_unloaded() const { return false; }
  // Asked after each load that it is part of: whether it is to stay as long as its namespace.
  virtual bool asks_to_stay() const { return false; }
  // No further load may find it. Its finalisers have yet to run. It may be called twice.
  virtual void unregister() noexcept {}
  // Takes the library out of every table that leads to it. What it uses is still there; by the time of the destructor
  // it may not be.
  virtual void withdraw() noexcept;
  // Gives the image's memory back ahead of the destructor. It must be safe in a signal handler, and may be called
  // twice.
  virtual void unmap() noexcept {}

  std::array<uint64_t, DLGRAFT_PHASE_INITIALIZE + 1> phase_ns{};
  // The dlopen family's handle, for a format whose libraries have no link_map of their own.
  FirstMade<Attachment> dl_handle;

 protected:
  Library(link::Format format, dlgraft_origin origin, std::string_view path, std::string_view soname, Address start,
          Address end);
  // For a library whose image is parsed in place: construct it, read the image, then call settle().
  Library(link::Format format, dlgraft_origin origin, std::string_view path);
  void settle(std::string_view soname, Address start, Address end);

  dlgraft_origin origin_;
  runtime::ImageRange range_;

 private:
  bool has_claimed_addresses_ = false;
};

// Among those that dlgraft mapped. It takes no lock. Unless the caller knows that the library stays, it needs a
// runtime::ReadSection.
Library* library_at(Address address);

}  // namespace dlgraft::loader
