// A set of libraries that can see each other. Everything here needs the loader's lock.
#pragma once

#include "loader/library.h"

namespace dlgraft::loader {

// What loads can find. A namespace has one for libraries whose code runs, and one for those whose code does not.
class Registry : Pinned {
 public:
  // The newest library from memory that has the name; otherwise, as in glibc, the oldest from a file.
  Library* find_by_name(std::string_view name) const;
  Library* find_by_file(const link::Source& source) const;
  void add_name(Library& library, std::string_view name);
  void add_file(Library& library, const link::Source& source);
  // Takes it out of every table here, and calls its unregister().
  void remove(Library& library) noexcept;

  // What RTLD_GLOBAL has added to the global scope.
  std::vector<const link::Object*> promoted;
  // The one definition of each GNU_UNIQUE symbol. A library removes its own.
  using UniqueSymbols = std::map<std::string, link::Definition, std::less<>>;
  UniqueSymbols unique_symbols;

 private:
  // The load order makes each key unique, so that a thousand instances of one name cost no more than a thousand names.
  struct NameKey {
    std::string name;
    int64_t rank;
  };
  struct NameOrder {
    using is_transparent = void;
    static std::pair<std::string_view, int64_t> view(const NameKey& key) { return {key.name, key.rank}; }
    static auto view(const std::pair<std::string_view, int64_t>& key) { return key; }
    bool operator()(const auto& a, const auto& b) const { return view(a) < view(b); }
  };
  using FileKey = std::array<uint64_t, 4>;

  std::map<NameKey, Library*, NameOrder> by_name_;
  std::map<FileKey, Library*> by_file_;
};

class Namespace : Pinned {
 public:
  // glibc's Lmid_t, where the default namespace is 0.
  using Id = long;

  static Namespace& the_default();
  // Holds the parts of glibc that the host has not loaded, such as libm, for all namespaces to share.
  static Namespace& the_system();
  // With one reference.
  static Namespace& create();
  static Namespace* find(Id id);
  static void for_each(FunctionRef<void(Namespace&)> visit);

  // Of the last library that any namespace has adopted.
  static uint64_t newest_load_order();

  Id id() const { return id_; }
  bool sees_host() const { return id_ <= 0; }
  Registry& registry(bool run_code) { return registries_[run_code]; }
  Registry& registry_of(const Library& library) { return registry(library.policy()->run_code); }

  // By load order.
  const std::map<uint64_t, std::unique_ptr<Library>>& libraries() const { return libraries_; }
  Library& adopt(std::unique_ptr<Library> library, SharedPolicy policy);
  // The caller now owns the library. The namespace is deleted if it has neither libraries nor references left.
  Library* disown(Library& library) noexcept;
  void delete_if_unused() noexcept;

  // lifetime.h has the counting. With none, nothing but a hold keeps a library in it.
  size_t references = 1;

 private:
  explicit Namespace(Id id) : id_(id) {}
  friend class Immortal<Namespace>;

  Id id_;
  std::array<Registry, 2> registries_;
  std::map<uint64_t, std::unique_ptr<Library>> libraries_;
};

}  // namespace dlgraft::loader
