// An ELF library that dlgraft has mapped.
#pragma once

#include <forward_list>

#include "loader/backend.h"
#include "loader/elf/elf_library.h"
#include "loader/elf/mapping.h"
#include "loader/elf/scopes.h"
#include "runtime/thunks.h"

namespace dlgraft::loader {

class MappedLibrary;

// The context of a thunk that stands for one of a library's imports. arch/native.h has the two kinds.
struct Stub {
  Address function;
  MappedLibrary* library = nullptr;
  const elf::Symbol* symbol = nullptr;
  runtime::Thunk thunk = {};
};

// An image that is mapped and parsed.
struct MappedElf {
  elf::Image image;
  ImageMapping mapping;
  arena::Vector<char> text = {};  // where the image's strings lie, if its TableReader gave copies
};

class MappedLibrary final : public ElfLibrary {
 public:
  MappedLibrary(MappedElf&& mapped, const link::Source& source, const Provenance& provenance);

  // Null for the host's copy of a library, and for a DLL.
  static MappedLibrary* from(Library* library) {
    return ElfLibrary::from(library) && !library->is_host() ? static_cast<MappedLibrary*>(library) : nullptr;
  }
  // For an object that is known to be one.
  static MappedLibrary& of(const link::Object& object) { return static_cast<MappedLibrary&>(ElfLibrary::of(object)); }

  bool binds_alike_under(const link::ImportPolicy& other) const override;
  Result<void> initialize() override;
  void finalize(bool is_process_ending) override;
  bool asks_to_stay() const override;
  void unregister() noexcept override;
  void withdraw() noexcept override;
  runtime::TlsModule& tls() override { return *tls_; }
  link::Definition unique_definition(const elf::Symbol& symbol) override;

  ImageMapping& mapping() { return mapping_; }
  // The library whose load brought this one in, and whose group it sees; itself once that has gone.
  MappedLibrary& root() { return root_ != nullptr ? *root_ : *this; }
  bool binds_deep() const { return binds_deep_; }
  void set_root(MappedLibrary& root, bool binds_deep);
  void set_origin(dlgraft_origin origin) { origin_ = origin; }
  void note_promotion(GlobalTables& tables) { promoted_in_ = &tables; }

  // Gives a debugger a file to read an image from that has no path of its own.
  Result<void> make_debuggable(const link::Source& source);
  // Makes it known to unwinders, debuggers and dladdr.
  void publish();

  // A thunk to `entry`, whose context has `function` and `symbol`. The same three give the same thunk.
  Result<Address> stub(void (*entry)(), Address function, const elf::Symbol* symbol = nullptr);

 private:
  void run_initializers() const;

  ImageMapping mapping_;
  arena::Vector<char> text_;
  std::unique_ptr<runtime::TlsModule> tls_;
  MappedLibrary* root_ = nullptr;
  arena::Vector<MappedLibrary*> rooted_;  // those whose root it is
  arena::Vector<GlobalTables::UniqueSymbols::iterator> unique_symbols_;
  GlobalTables* promoted_in_ = nullptr;
  std::forward_list<Stub, arena::Allocator<Stub>> stubs_;
  os::File debug_file_;
  arena::String debug_path_;
  bool binds_deep_ = false;
  bool is_listed_ = false;
};

}  // namespace dlgraft::loader
