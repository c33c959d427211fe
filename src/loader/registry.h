// The names and files by which loads find a loaded library. Everything here needs the loader's lock.
#pragma once

#include <array>

#include "link/module.h"
#include "link/source.h"
#include "loader/policy.h"

namespace dlgraft::loader {

class Library;
class Namespace;

// A base for data that one part of the loader stores in another part's object. The owner only has to destroy it, and so
// need not know its type.
struct Attachment : arena::Allocated {
  virtual ~Attachment() = default;
};

// The key of a library in a table of names. `rank` comes from the load order and makes each key unique, so that a
// thousand instances of one name cost no more than a thousand names.
struct NameKey {
  arena::String name;
  int64_t rank;
};
struct NameOrder {
  using is_transparent = void;
  static std::pair<std::string_view, int64_t> view(const NameKey& key) { return {key.name, key.rank}; }
  static auto view(const std::pair<std::string_view, int64_t>& key) { return key; }
  bool operator()(const auto& a, const auto& b) const { return view(a) < view(b); }
};
using NameTable = arena::Map<NameKey, Library*, NameOrder>;

// Where a library is known, and as what.
class Registration {
 public:
  // These two do not change, and so need no lock. A library of the host's is in no namespace.
  Namespace& space() const { return *space_; }
  const SharedPolicy& policy() const { return policy_; }
  bool is_in(const Namespace* space) const { return space_ != nullptr && space_ == space; }

  // Counts from one, over all namespaces. Zero for a library of the host's.
  uint64_t load_order() const { return load_order_; }
  // Whether loads can still find it. This needs no lock either.
  bool is_registered() const { return is_registered_; }
  // The file as it was when the library was loaded. Nothing if that came from memory.
  const std::optional<link::FileStamp>& file() const { return file_; }

 protected:
  // Whether it maps its file, which keeps that inode number from being reused.
  bool pins_inode_ = false;

 private:
  friend class Namespace;
  friend class Registry;

  std::atomic<bool> is_registered_ = true;
  bool is_hidden_ = false;
  Namespace* space_ = nullptr;
  SharedPolicy policy_ = plain_policy();
  uint64_t load_order_ = 0;
  std::optional<link::FileStamp> file_;
  arena::Vector<NameTable::iterator> names_;
};

// Finds loaded libraries by name and by file. A namespace has two: one for libraries whose code runs, and one for those
// whose code does not.
class Registry : Pinned {
 public:
  // The newest library from memory that has the name; otherwise, as in glibc, the oldest from a file.
  Library* find_by_name(std::string_view name) const;
  Library* find_by_file(const std::optional<link::FileStamp>& now) const;

  void add_name(Library& library, std::string_view name);
  void add_file(Library& library, const link::Source& source);
  // Takes it out of the tables here, and calls its unregister().
  void remove(Library& library) noexcept;

  // For a library that is being linked: whether another load has finished with the same file meanwhile.
  bool has_linked_copy(const Library& library) const;
  // While it is hidden, nothing here finds it.
  static void set_hidden(Library& library, bool is_hidden);

  // By link::Format: each backend's own tables, such as ELF's global scope.
  std::array<FirstMade<Attachment>, link::format_count> attachments;

 private:
  using FileKey = std::array<uint64_t, 4>;

  NameTable by_name_;
  arena::Map<FileKey, Library*> by_file_;
};

}  // namespace dlgraft::loader
