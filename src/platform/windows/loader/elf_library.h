// An ELF library in a Windows host: a copy of its segments, with no TLS and no unwinding.
#pragma once

#include "link/listing.h"
#include "loader/backend.h"
#include "os/memory.h"

namespace dlgraft::loader {

class BareElfLibrary final : public Library, public link::Object {
 public:
  static Result<std::unique_ptr<BareElfLibrary>> map(const link::Source& source, const Provenance& provenance);
  // Every object in a scope is one.
  static BareElfLibrary& of(const link::Object& object) {
    return const_cast<BareElfLibrary&>(static_cast<const BareElfLibrary&>(object));
  }

  using Library::path;

  std::optional<void*> find_symbol(const char* symbol, const char* version) override;
  Error lookup_error(const char* symbol, const char* version) override;
  void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const override {
    link::for_each_segment(*this, visit);
  }
  void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const override {
    link::for_each_export(*this, visit);
  }
  bool binds_alike_under(const link::ImportPolicy& other) const override;
  void prepare_for_lookups() override;
  bool promote(Namespace& space, bool run_code) override;
  bool initializes_first() const override { return (image.dynamic().flags_1 & elf::df_1_initfirst) != 0; }
  bool is_never_unloaded() const override { return (image.dynamic().flags_1 & elf::df_1_nodelete) != 0; }
  Result<void> initialize() override;
  void finalize(bool is_process_ending) override;
  void unregister() noexcept override;

  // Where the relocations of its load are bound: what has been promoted in its namespace, and then its group.
  link::ObjectList scope();
  // Gives each segment the protection that it asks for. With `seals_relro`, that range is then only read.
  Result<void> protect(bool seals_relro) const;

 private:
  explicit BareElfLibrary(const link::Source& source);

  os::Mapping mapping_;
  link::ObjectList group_;
};

}  // namespace dlgraft::loader
