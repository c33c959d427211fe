// What the loader asks of a format. Library's virtual functions are the rest. Everything here needs the loader's lock.
#pragma once

#include "loader/library.h"

namespace dlgraft::loader {

class Transaction;

// How a load found an image: by which name, and for which requester.
struct Provenance {
  std::string_view asked_name = {};  // a further name that it answers to
  link::SharedRequester requester = {};
  bool has_path = true;  // the source's name is a path, and no mere label
};

class Backend : Pinned, public arena::Allocated {
 public:
  // The format's part in one transaction, in the order of its steps.
  class Load : Pinned, public arena::Allocated {
   public:
    virtual ~Load() = default;

    // Both search by the format's own rules, and may find a library of another format. find_root() gives null for a
    // name that those rules do not cover, and find_dependency() for a library that the host provides.
    virtual Result<Library*> find_root(std::string_view name) = 0;
    virtual Result<Library*> find_dependency(std::string_view name, Library& importer) = 0;
    // Maps the image and hands it to Transaction::adopt(), unless a loaded library stands for it. The caller names the
    // file in an error.
    virtual Result<Library*> map(const link::Source& source, const Provenance& provenance) = 0;
    // The same for an object file or a static archive, which it links first.
    virtual Result<Library*> map_objects(const link::Source& /*source*/, const Provenance& /*provenance*/) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED,
                  "it is an object file or a static archive, which only a Linux host links; link it with -shared");
    }
    // Finds each dependency of a library that map() has added, through the transaction.
    virtual Result<void> find_dependencies(Library& library) = 0;
    // Relocates, protects and publishes all that the transaction has added.
    virtual Result<void> link(Library& root) = 0;
  };

  // Null if the link left that format out.
  static Backend* of(link::Format format);

  virtual ~Backend() = default;

  virtual std::unique_ptr<Load> begin(Transaction& transaction) = 0;
  // Gives back what no library uses any longer, after each load and free. It may let go of the lock.
  virtual void release_unused() noexcept {}
  // For locks of its own, which a forked child must not find held.
  virtual void before_fork() noexcept {}
  virtual void after_fork(bool /*is_child*/) noexcept {}
};

struct BackendEntry {
  link::Format format;
  Backend* (*create)();
};

std::span<const BackendEntry> linked_backends();

// On Linux, each backend registers itself in a linker section with this macro. Nothing refers to it by name, so a build
// can leave a backend's objects out.
#define DLGRAFT_REGISTER_BACKEND(format, Type)                                                                \
  [[gnu::used, gnu::retain, gnu::section("dlgraft_backends")]] constinit const BackendEntry entry_of_##Type { \
    format, []() -> Backend* { return new Type; }                                                             \
  }

}  // namespace dlgraft::loader
