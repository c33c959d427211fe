// An ELF library that dlgraft has mapped.
#pragma once

#include <forward_list>

#include "loader/elf/elf_library.h"
#include "loader/elf/mapping.h"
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

class MappedLibrary final : public ElfLibrary {
 public:
  MappedLibrary(elf::Image&& parsed, ImageMapping mapping, const link::Source& source, const Provenance& provenance);

  // Null for the host's copy of a library, and for a DLL.
  static MappedLibrary* from(Library* library) {
    return ElfLibrary::from(library) && library->space() != nullptr ? static_cast<MappedLibrary*>(library) : nullptr;
  }

  Result<void> find_dependencies(Transaction& transaction) override;
  bool binds_alike_under(const Policy& other) const override;
  Result<void> initialize() override;
  void finalize(bool is_process_ending) override;
  void unregister() noexcept override;
  void withdraw() noexcept override;

  runtime::TlsModule& tls() override { return *tls_; }
  SharedRequester requester() override { return requester_; }
  link::Definition unique_definition(const elf::Symbol& symbol) override;
  std::span<Library* const> filtees() const override { return filtees_; }

  ImageMapping& mapping() { return mapping_; }
  // The library whose load brought this one in, and whose group it sees; itself once that has gone.
  MappedLibrary& root() { return root_ != nullptr ? *root_ : *this; }
  bool binds_deep() const { return binds_deep_; }
  void set_root(MappedLibrary& root, bool binds_deep);
  void note_prepared() { origin_ = DLGRAFT_ORIGIN_PREPARED; }
  void note_promotion() { is_promoted_ = true; }

  // Gives a debugger a file to read an image from that has no path of its own.
  Result<void> make_debuggable(const link::Source& source);
  // Fails unless each is code. They are addresses only once the image is relocated.
  Result<void> check_routines() const;
  std::vector<std::string> later_copies(link::Search& search) const;
  // Makes it known to unwinders, debuggers and dladdr.
  void publish(const link::Object& program);

  // A thunk to `entry`, whose context has `function` and `symbol`. The same three give the same thunk.
  Result<Address> stub(void (*entry)(), Address function, const elf::Symbol* symbol = nullptr);

 private:
  Result<void> check_versions(std::string_view needed_name, ElfLibrary& dependency, Transaction& transaction) const;
  void run_initializers() const;

  ImageMapping mapping_;
  std::unique_ptr<runtime::TlsModule> tls_;
  SharedRequester requester_;
  std::vector<Library*> filtees_;
  MappedLibrary* root_ = nullptr;
  std::vector<MappedLibrary*> rooted_;  // those whose root it is
  std::vector<Registry::UniqueSymbols::iterator> unique_symbols_;
  std::forward_list<Stub> stubs_;
  os::File debug_file_;
  std::string debug_path_;
  bool binds_deep_ = false;
  bool is_promoted_ = false;
  bool is_listed_ = false;
};

}  // namespace dlgraft::loader
