// Reading the list of logins, which in musl is always empty.
#include <cstdio>
#include <cstring>

#include "base/function_ref.h"
#include "bridge/common.h"
#include "bridge/glibc_on_musl/cpu.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "os/thread.h"

namespace dlgraft::bridge::from_glibc {
namespace {

struct LoginFile {
  // The next record that is wanted, or null.
  glibc::LoginRecord* next(FunctionRef<bool(const glibc::LoginRecord&)> is_wanted) {
    const os::Locked locked(mutex);
    const os::CancellationBlocked blocked;
    if (file == nullptr && (file = fopen(path != nullptr ? path : "/var/run/utmp", "re")) == nullptr) return nullptr;
    while (fread(&record, login_record_size(), 1, file) == 1) {
      if (is_wanted(record.start)) return &record.start;
    }
    return failing(ESRCH, nullptr);
  }

  void rewind() {
    const os::Locked locked(mutex);
    if (file != nullptr) fclose(std::exchange(file, nullptr));
  }

  os::Mutex mutex;
  char* path = nullptr;
  FILE* file = nullptr;
  struct {
    glibc::LoginRecord start;
    uint64_t rest[48];
  } record{};
};
constinit LoginFile login_file;

enum LoginType : int16_t { first_process_type = 5, login_process, user_process, last_process_type };

}  // namespace

BRIDGED(int, utmpname, (const char* path)) {
  char* const copy = strdup(path);
  if (copy == nullptr) return -1;
  login_file.rewind();
  free(std::exchange(login_file.path, copy));
  return 0;
}
BRIDGED(void, setutent, ()) { login_file.rewind(); }
BRIDGED(glibc::LoginRecord*, getutent, ()) {
  return login_file.next([](const glibc::LoginRecord&) { return true; });
}
BRIDGED(glibc::LoginRecord*, getutline, (const glibc::LoginRecord* sought)) {
  return login_file.next([wanted = *sought](const glibc::LoginRecord& one) {
    return (one.type == login_process || one.type == user_process) &&
           strncmp(one.line, wanted.line, sizeof one.line) == 0;
  });
}
BRIDGED(glibc::LoginRecord*, getutid, (const glibc::LoginRecord* sought)) {
  return login_file.next([wanted = *sought](const glibc::LoginRecord& one) {
    if (wanted.type < first_process_type) return one.type == wanted.type;
    return one.type >= first_process_type && one.type <= last_process_type &&
           strncmp(one.id, wanted.id, sizeof one.id) == 0;
  });
}
BRIDGE_ALIAS(endutent, setutent)
BRIDGE_ALIAS(utmpxname, utmpname)
BRIDGE_ALIAS(setutxent, setutent)
BRIDGE_ALIAS(endutxent, setutent)
BRIDGE_ALIAS(getutxent, getutent)
BRIDGE_ALIAS(getutxline, getutline)
BRIDGE_ALIAS(getutxid, getutid)

}  // namespace dlgraft::bridge::from_glibc
