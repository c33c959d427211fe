#include "loader/elf/host_library.h"

#include "arch/native.h"
#include "loader/elf/backend.h"
#include "loader/lock.h"
#include "os/process.h"

namespace dlgraft::loader {

HostLibrary::HostLibrary(elf::Image&& parsed, const platform::HostModule& running)
    : ElfLibrary(std::move(parsed), running.bias, running.path, DLGRAFT_ORIGIN_HOST),
      running_headers_(running.headers.data()),
      system_tls_{running.tls_id, std::nullopt} {
  if (running.tls_block != nullptr) {
    system_tls_.offset = static_cast<int64_t>(dlgraft::address_of(running.tls_block) - arch::thread_pointer());
  }
}

runtime::SystemTls HostLibrary::system_tls() const {
  if (is_initial_ && system_tls_.offset) return system_tls_;
  runtime::SystemTls tls{system_tls_.id, std::nullopt};
  if (is_initial_ || (image.dynamic().flags & elf::df_static_tls) != 0) {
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
  if (HostLibrary& program = known_host().program(); this != &program) {
    set_requester(os::absolute_path(directory_of(path())), program.find_requester(needs_origin));
    return requester();
  }
  const std::string_view run_path = image.dynamic().runpath.value_or(image.dynamic().rpath);
  const bool wants_origin = needs_origin || run_path.find("ORIGIN") != std::string_view::npos;
  const auto executable = wants_origin ? os::executable_path() : std::nullopt;
  set_requester(executable ? directory_of(*executable) : "", nullptr, true);
  return requester();
}

}  // namespace dlgraft::loader
