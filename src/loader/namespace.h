// A set of libraries that can see each other. Everything here needs the loader's lock.
#pragma once

#include "loader/library.h"

namespace dlgraft::loader {

class Namespace : Pinned, public arena::Allocated {
 public:
  // dlmopen's Lmid_t, where the default namespace is 0.
  using Id = int64_t;

  Id id() const { return id_; }
  bool sees_host() const { return id_ <= 0; }
  Registry& registry(bool run_code) { return registries_[run_code]; }
  // The libraries that it owns, by load order.
  const arena::Map<uint64_t, std::unique_ptr<Library>>& libraries() const { return libraries_; }
  Library& adopt(std::unique_ptr<Library> library, SharedPolicy policy);

 private:
  friend class Collector;
  friend class NamespaceRef;
  friend class Namespaces;

  explicit Namespace(Id id) : id_(id) {}

  // disown() hands the library to the caller. Both functions delete the namespace if it has neither libraries nor
  // references left.
  Library* disown(Library& library) noexcept;
  void delete_if_unused() noexcept;

  Id id_;
  size_t references_ = 1;  // with none, nothing but a hold keeps a library in it
  std::array<Registry, 2> registries_;
  arena::Map<uint64_t, std::unique_ptr<Library>> libraries_;
};

// Not for a library of the host's, which is in no registry.
inline Registry& registry_of(const Library& library) { return library.space().registry(library.policy()->run_code); }

class Namespaces : Pinned {
 public:
  Namespace& the_default() { return default_; }
  // Holds the parts of the C library that the host has not loaded, such as libm, for all namespaces to share.
  Namespace& the_system() { return system_; }
  NamespaceRef create();
  // Empty if there is none.
  NamespaceRef find(Namespace::Id id);

 private:
  friend class Namespace;
  friend void for_each_library(FunctionRef<void(Library&)>);

  Namespace default_{0};
  Namespace system_{-2};
  arena::Map<Namespace::Id, Namespace*> created_;
  Namespace::Id last_id_ = 0;
};

// Visits the libraries that dlgraft has mapped, in every namespace. It allocates nothing.
void for_each_library(FunctionRef<void(Library&)> visit);

}  // namespace dlgraft::loader
