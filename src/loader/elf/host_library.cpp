#include "loader/elf/host_library.h"

#include "arch/native.h"
#include "loader/elf/backend.h"
#include "loader/lock.h"

namespace dlgraft::loader {

HostLibrary::HostLibrary(const platform::HostModule& running)
    : ElfLibrary(running.path, DLGRAFT_ORIGIN_HOST),
      running_headers_(running.headers.data()),
      system_tls_{running.tls_id, std::nullopt} {
  if (running.tls_block != nullptr) {
    system_tls_.offset = static_cast<int64_t>(dlgraft::address_of(running.tls_block) - arch::thread_pointer());
  }
}

Result<std::unique_ptr<HostLibrary>> HostLibrary::read(const platform::HostModule& running) {
  auto library = std::make_unique<HostLibrary>(running);
  DLGRAFT_TRY(library->image.parse_running(running.headers, arch::native(), running.bias));
  library->settle(running.bias, running.soname);
  return library;
}

bool HostLibrary::has_other_dlgraft() const {
  const elf::SymbolQuery query("dlgraft_version", elf::LookupPurpose::call);
  return !holds(arch::own_elf_header()) && image.symbols().find(query) != nullptr;
}

const arena::String& HostLibrary::absolute_path() {
  if (path().starts_with('/')) return path();
  if (!absolute_path_) {
    absolute_path_ = arena::make_shared<const arena::String>(
        arena::join_path(platform::origin_of_module(start(), path()), file_name_of(path())));
  }
  return *absolute_path_;
}

bool HostLibrary::has_static_tls() const {
  return is_initial_ || (system->has_spare_tls && (image.dynamic().flags & elf::df_static_tls) != 0);
}

runtime::SystemTls HostLibrary::system_tls() const {
  if (is_initial_ && system_tls_.offset) return system_tls_;
  runtime::SystemTls tls{system_tls_.id, std::nullopt};
  if (has_static_tls()) {
    tls.offset = static_cast<int64_t>(dlgraft::address_of(tls.block()) - arch::thread_pointer());
  }
  return tls;
}

runtime::TlsModule& HostLibrary::tls() {
  const LoaderLock lock;
  if (!tls_) tls_ = std::make_unique<runtime::TlsModule>(*this, system_tls());
  return *tls_;
}

link::SharedRequester HostLibrary::find_requester(bool needs_origin) {
  if (requester() && (!needs_origin || !requester()->origin.empty())) return requester();
  if (HostLibrary& program = startup_modules().program(); this != &program) {
    set_requester(directory_of(absolute_path()), program.find_requester(needs_origin));
    return requester();
  }
  const std::string_view run_path = image.dynamic().runpath.value_or(image.dynamic().rpath);
  const bool wants_origin = needs_origin || run_path.find("ORIGIN") != std::string_view::npos;
  set_requester(wants_origin ? platform::origin_of_module(start(), "") : "", nullptr, true);
  return requester();
}

link::SharedRequester HostLibrary::passing_requester() const {
  const HostLibrary& program = startup_modules().program();
  if (this == &program) return make_requester(platform::origin_of_module(start(), ""), nullptr, true);
  return make_requester(platform::origin_of_module(start(), path()), program.passing_requester());
}

}  // namespace dlgraft::loader
