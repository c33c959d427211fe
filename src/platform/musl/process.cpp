#include <fcntl.h>
#include <locale.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "platform/musl/musl.h"

namespace dlgraft::platform {

const SystemProfile& native_profile() { return musl_profile; }

// For the C locale musl allocates nothing, and it has one text for every number that it does not know.
const char* describe_errno(int error_number) {
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const char* const text = strerror_l(error_number, plain);
  return text != strerror_l(0, plain) ? text : nullptr;
}

// No load calls malloc under the loader's lock, as the C++ runtime is dlgraft's own in every form.
void start_allocator() {}
void trim_heap() {}

// musl has the first since 1.2.5, and the second since 1.2.6.
int statx(int folder, const char* path, int flags, unsigned mask, struct ::statx* result) {
  return static_cast<int>(syscall(SYS_statx, folder, path, flags, mask, result));
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return static_cast<int>(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}

// musl keeps no room for modules that come later.
uint64_t requested_spare_tls() { return 0; }
std::string spare_tls_setting(uint64_t /*bytes*/) { return {}; }

Result<SpareTlsBlock> claim_spare_tls(uint64_t /*size*/, uint64_t /*alignment*/) {
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "musl has no spare static TLS");
}

Address handler_function(std::string_view name) {
  if (name == "pthread_atfork") return address_of(&musl::add_fork_handlers_of_image);
  const Address function = musl::exit_handler_function(name);
  return function != Address() ? function : musl::thread_key_function(name);
}

void retire_handlers(Address start, Address end) {
  musl::retire_exit_handlers({start, end});
  musl::retire_fork_handlers({start, end});
  musl::retire_thread_keys({start, end});
}

}  // namespace dlgraft::platform
