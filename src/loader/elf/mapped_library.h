// An ELF library that dlgraft has mapped.
#pragma once

#include "link/relocate.h"
#include "loader/backend.h"
#include "loader/elf/elf_library.h"
#include "loader/elf/mapping.h"
#include "loader/elf/scopes.h"
#include "runtime/thunks.h"

namespace dlgraft::objects {
struct Link;
}

namespace dlgraft::loader {

class MappedLibrary;

// The context of a thunk that stands for one of a library's imports: an interposer that must know its caller, or a lazy
// call. arch/native.h declares the thunks' targets.
struct Stub : arena::Allocated {
  Address function;
  MappedLibrary* library = nullptr;
  const elf::Symbol* symbol = nullptr;
  runtime::Thunk thunk = {};
  Stub* next = nullptr;
};

class MappedLibrary final : public ElfLibrary {
 public:
  // A Strategy then fills in its mapping and its image, and settle() completes it.
  explicit MappedLibrary(const link::Source& source);
  void settle(const Provenance& provenance, bool may_bridge);
  ~MappedLibrary() override;

  // Null for the host's copy of a library, and for a DLL.
  static MappedLibrary* from(Library* library) {
    return ElfLibrary::from(library) && !library->is_host() ? static_cast<MappedLibrary*>(library) : nullptr;
  }
  // For an object that is known to be one.
  static MappedLibrary& of(const link::Object& object) { return static_cast<MappedLibrary&>(ElfLibrary::of(object)); }

  bool binds_alike_under(const link::ImportPolicy& other) const override;
  Result<void> initialize() override;
  void finalize(bool is_process_ending) override;
  bool is_never_unloaded() const override { return (image.dynamic().flags_1 & elf::df_1_nodelete) != 0; }
  bool asks_to_stay() const override;
  void unregister() noexcept override;
  void withdraw() noexcept override;
  void unmap() noexcept override { mapping_ = {}; }
  runtime::TlsModule& tls() override { return *tls_; }
  link::Definition unique_definition(const elf::Symbol& symbol) override;

  ImageMapping& mapping() { return mapping_; }
  // Keeps a copy of bytes for its image to refer to.
  Bytes keep_copy(Bytes bytes);
  // The library whose load brought this one in, and whose group it sees; itself once that has gone.
  MappedLibrary& root() {
    MappedLibrary* const other = root_;
    return other != nullptr ? *other : *this;
  }
  // Whether a library other than itself and its root has been opened and depends on it. That library's group is then
  // part of running_scope_of().
  bool is_in_later_groups() const { return is_in_later_groups_; }
  void note_group_of(const ElfLibrary& user) {
    if (&user != this && &user != &root()) is_in_later_groups_ = true;
  }
  bool binds_deep() const { return binds_deep_; }
  void set_root(MappedLibrary& root, bool binds_deep);
  void set_origin(dlgraft_origin origin) { origin_ = origin; }
  void promote_in(GlobalTables& tables) { tables.promote(*this, &promotion_); }

  // Gives a debugger a file to read an image from that has no path of its own.
  Result<void> make_debuggable(const link::Source& source);
  // For a library that is linked from object files: maps the link's image, and keeps the link for complete_objects().
  Result<void> map_objects(std::unique_ptr<objects::Link> link, const Policy& policy);
  // Applies the link's deferred relocations, once all Fixups but `ifuncs` are written.
  Result<void> complete_objects(const link::Fixups& ifuncs);
  // Keeps a debugger from reading an object file, whose addresses are not the image's.
  Result<void> show_linked_image(bool is_debuggable);
  // Turns the addresses in its dynamic section into those in memory, as glibc does. It must still be writable.
  void relocate_dynamic_section();
  // Gives each segment the protection that the image asks for.
  Result<void> protect() { return mapping_.is_protected() ? Result<void>() : protect_written_pages(); }
  // Makes it known to unwinders, debuggers and dladdr.
  void publish();

  // A thunk to `entry`, whose context has `function` and `symbol`. The same three give the same thunk. It needs no
  // lock.
  Result<Address> stub(void (*entry)(), Address function, const elf::Symbol* symbol = nullptr);

 private:
  Result<void> protect_written_pages();
  void run_initializers() const;

  ImageMapping mapping_;
  arena::Buffer kept_bytes_;
  // The deleter is a pointer, so that loading a shared library never touches the code in src/objects.
  std::unique_ptr<objects::Link, void (*)(objects::Link*)> link_{nullptr, nullptr};
  std::unique_ptr<runtime::TlsModule> tls_;
  std::atomic<MappedLibrary*> root_{nullptr};
  arena::Vector<MappedLibrary*> rooted_;                                 // those whose root it is
  arena::Vector<GlobalTables::UniqueSymbols::iterator> unique_symbols_;  // under the runtime's table_mutex
  std::unique_ptr<GlobalTables::Promotion> promotion_;
  std::atomic<Stub*> stubs_{nullptr};
  os::File debug_file_;
  arena::String debug_path_;
  bool binds_deep_ = false;
  bool is_listed_ = false;
  std::atomic<bool> is_in_later_groups_{false};
};

}  // namespace dlgraft::loader
