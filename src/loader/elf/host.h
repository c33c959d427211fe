// The modules that the system loader has loaded, read from their own tables. All of it needs the loader's lock.
//
// At any moment the host may close a module that it opened late. Until that is pinned, its memory may be read only in
// Host::update(); its name, path, segments and copied headers are safe at all times.
#pragma once

#include "link/system_libraries.h"
#include "loader/elf/elf_library.h"

namespace dlgraft::loader {

class HostLibrary final : public ElfLibrary {
 public:
  HostLibrary(elf::Image&& parsed, const dl_phdr_info& info);

  // Loaded with the program, so that it is in the global scope and stays for good.
  bool is_initial() const { return is_initial_; }
  link::SystemRole role() const { return role_; }
  bool has_soname() const { return !image.dynamic().soname.empty(); }
  bool answers_to(std::string_view wanted) const { return name() == wanted || has_file_name(wanted); }
  bool has_file_name(std::string_view wanted) const { return path.ends_with(wanted) && file_name_of(path) == wanted; }
  runtime::SystemTls system_tls() const;

  runtime::TlsModule& tls() override;
  SharedRequester requester() override { return requester(false); }
  // $ORIGIN costs the program a system call, so it is worked out only where something uses it.
  SharedRequester requester(bool needs_origin);

  std::optional<uint64_t> symbols_digest;  // for prepared images, once one has needed it

 private:
  friend class Host;

  const Elf64_Phdr* running_headers_;
  std::string headers_copy_;  // unless it is initial
  link::SystemRole role_;
  runtime::SystemTls system_tls_;
  std::unique_ptr<runtime::TlsModule> tls_;
  SharedRequester requester_;
  // The system loader's handle, which keeps the host from unloading it under its users.
  std::optional<void*> pin_;
  bool is_initial_ = false;
  bool is_listed_ = true;
  bool has_unwinder_hooked_ = false;
};

class Host final : public runtime::StaticTlsHost, Pinned {
 public:
  // Brought up to date with what the host has opened and closed.
  static Result<Host*> current();
  // As current() last left it.
  static Host& known();

  HostLibrary& program() const { return *libraries_.front(); }
  const std::vector<std::unique_ptr<HostLibrary>>& libraries() const { return libraries_; }
  link::Objects global_scope() const override { return global_scope_; }
  std::optional<Home> tls_home_of(const std::byte* address) override;

  HostLibrary* find_by_name(std::string_view name) const;
  HostLibrary* find_by_file(const link::Source& source, const elf::Layout& layout) const;
  HostLibrary* find_by_address(Address address) const;
  // A function of glibc itself, whatever interposes it. Null if it has none.
  template <typename Function>
  Function* system_function(std::string_view name) const {
    return pointer_to<Function>(system_symbol(name));
  }

  // For a load to use. One that the host opened late is pinned first, for which the load starts again: the system
  // loader has a lock of its own, under which its initialisers may call dlgraft.
  Result<Library*> share(HostLibrary& library, Transaction& transaction);
  void release_unused() noexcept;

 private:
  struct Scan;
  // The system loader's counts.
  struct Changes {
    uint64_t additions;
    uint64_t removals;
    friend bool operator==(const Changes&, const Changes&) = default;
  };

  Result<void> for_each_module(FunctionRef<Result<bool>(const dl_phdr_info&)> visit) const;
  Result<void> refresh();
  Result<void> update(Changes changes);
  void mark_those_in_use() noexcept;
  Result<void> note_module(const dl_phdr_info& info, Scan& scan);
  Result<void> add_static_libraries();
  void find_initial_libraries();
  void link_dependencies();
  Result<void> hook_unwinders();
  Address system_symbol(std::string_view name) const;
  void pin(const std::string& path);

  std::vector<std::unique_ptr<HostLibrary>> libraries_;
  std::vector<const link::Object*> global_scope_;
  std::optional<Changes> changes_seen_;
  // glibc's own function, once it is known: the fallback of dlgraft's may be another copy of dlgraft.
  decltype(&dl_iterate_phdr) iterate_ = &dl_iterate_phdr;
  size_t pin_count_ = 0;
};

}  // namespace dlgraft::loader
