// A module that the system loader has loaded, read from its own tables.
//
// At any moment the host may close a module that it opened late. Until that is pinned, its memory may be read only
// within platform::with_modules_held(); its name, path and layout are safe at all times.
#pragma once

#include "loader/elf/elf_library.h"

namespace dlgraft::loader {

class HostLibrary final : public ElfLibrary {
 public:
  explicit HostLibrary(const platform::HostModule& running);
  static Result<std::unique_ptr<HostLibrary>> read(const platform::HostModule& running);

  // Null for any other library.
  static HostLibrary* from(Library* library) {
    return library != nullptr && library->is_host() ? static_cast<HostLibrary*>(library) : nullptr;
  }

  // Loaded with the program, so that it is in the global scope and stays for good.
  bool is_initial() const { return is_initial_; }
  bool is_pinned() const { return pin_.has_value(); }
  bool was_pinned() const { return was_pinned_; }
  bool has_soname() const { return !image.dynamic().soname.empty() || role == link::SystemRole::core; }
  bool has_file_name(std::string_view wanted) const {
    return path().ends_with(wanted) && file_name_of(path()) == wanted;
  }

  bool holds(Address address) const { return address >= start() && address < end(); }
  // Whether it exports a copy of dlgraft other than this one.
  bool has_other_dlgraft() const;
  // path(), made absolute so that it survives a chdir. For a module that the host opened late, the first call needs the
  // module to be still loaded.
  const arena::String& absolute_path();

  // Whether its TLS lies at one offset in every thread.
  bool has_static_tls() const;
  runtime::SystemTls system_tls() const;
  runtime::TlsModule& tls() override;
  std::byte* tls_block() override { return system_tls().block(); }
  // $ORIGIN costs the program a system call, so it is worked out only where something uses it.
  link::SharedRequester find_requester(bool needs_origin);
  // A new Requester with $ORIGIN. Nothing is cached, so it needs no lock.
  link::SharedRequester passing_requester() const;

  bool has_imports_hooked = false;
  // A digest of the names and versions that the module defines, once a prepared image has needed one.
  std::optional<uint64_t> symbols_digest;

 private:
  friend class Host;
  friend class HostPins;
  friend class StartupModules;

  const elf::ProgramHeader* running_headers_;
  std::shared_ptr<const arena::String> absolute_path_;  // if path() is relative
  runtime::SystemTls system_tls_;
  std::unique_ptr<runtime::TlsModule> tls_;
  std::optional<void*> pin_;  // the system loader's handle
  bool is_initial_ = false;
  bool was_pinned_ = false;
  bool is_listed_ = true;
  bool has_dependencies_ = false;
};

}  // namespace dlgraft::loader
