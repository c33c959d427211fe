// What the ELF libraries that dlgraft maps have in common with the host's own.
#pragma once

#include "link/listing.h"
#include "link/relocate.h"
#include "loader/library.h"
#include "runtime/image_list.h"
#include "runtime/tls.h"

namespace dlgraft::loader {

class ElfLibrary : public Library, public link::Object {
 public:
  // Every link::Object in a scope of this process is an ElfLibrary.
  static ElfLibrary& of(const link::Object& object) {
    return const_cast<ElfLibrary&>(static_cast<const ElfLibrary&>(object));
  }
  // Null for a DLL.
  static ElfLibrary* from(Library* library) {
    return library != nullptr && library->as_elf() != nullptr ? static_cast<ElfLibrary*>(library) : nullptr;
  }

  using Library::path;
  // The library's link_map, which is also its dlopen handle.
  runtime::ImageEntry& entry() { return entry_; }

  std::optional<void*> find_symbol(const char* symbol, const char* version) final;
  Error lookup_error(const char* symbol, const char* version) final;
  void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const final {
    link::for_each_segment(*this, visit);
  }
  void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const final {
    link::for_each_export(*this, visit);
  }
  void prepare_for_lookups() final;
  bool promote(Namespace& space, bool run_code) final;
  bool initializes_first() const final { return (image.dynamic().flags_1 & elf::df_1_initfirst) != 0; }

  // The library and its dependencies, in the order of lookup. It needs no lock once prepare_for_lookups() has run.
  link::Objects group() const { return group_; }
  bool has_group() const { return has_group_.load(std::memory_order_acquire); }
  // A copy of group(), which also works before prepare_for_lookups(), once the dependencies are found. It needs no
  // lock.
  link::ObjectList copy_of_group() const { return has_group() ? group_ : link::group_of(*this); }
  // group() before prepare_for_lookups(), which then reuses the result. It needs the loader's lock.
  link::Objects find_group();
  bool runs_code() const { return policy()->run_code; }

  // Only for an image with a TLS segment.
  virtual runtime::TlsModule& tls() = 0;
  // The calling thread's block. It needs no lock, and throws std::bad_alloc.
  virtual std::byte* tls_block() { return tls().block_for_lookup(); }
  // The one definition that its namespace has for a GNU_UNIQUE symbol of this library. It needs the lock or a
  // runtime::ReadSection.
  virtual link::Definition unique_definition(const elf::Symbol& symbol) { return {this, &symbol}; }

  // What dlsym gives for one of its own symbols. Nothing for an IFUNC whose resolver may not run. It needs no lock.
  std::optional<void*> value_of(const elf::Symbol& symbol);

 protected:
  // An elf::Image is too large to return through the stack frames of a load, so it is parsed in place, between the
  // constructor and settle().
  ElfLibrary(std::string_view file_path, dlgraft_origin origin);
  void settle(arch::Bias load_bias, std::string_view soname = {});

 private:
  std::optional<void*> special_value_of(const elf::Symbol& symbol);

  runtime::ImageEntry entry_;
  link::ObjectList group_;
  std::atomic<bool> has_group_{false};
};

}  // namespace dlgraft::loader
