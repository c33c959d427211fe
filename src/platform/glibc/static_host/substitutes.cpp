// What a static host's export table offers in place of functions that libc.a lacks, or that the linker warns about.
// glibc_exports.py says which stands for which.
#include <glob.h>
#include <netdb.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "platform/terminal_speeds.h"

// mktemp, under the name that brings no warning.
extern "C" char* __mktemp(char* pattern);

namespace {

// One of the arguments that say what to look up.
using Key = uintptr_t;

int no_entry(void** result, int status) {
  *result = nullptr;
  return status;
}

int no_host(void** result, int* cause, int status) {
  *cause = NO_RECOVERY;
  return no_entry(result, status);
}

bool is_folder(const char* path) {
  struct stat facts {};
  return path != nullptr && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

int set_speed_by_code(termios* settings, speed_t code, int (*set_rate)(termios*, speed_t)) {
  const auto rate = dlgraft::platform::rate_of_speed_code(code);
  return rate ? set_rate(settings, *rate) : (errno = EINVAL, -1);
}

speed_t code_of(speed_t rate) {
  return dlgraft::platform::speed_code_of_rate(rate).value_or(dlgraft::platform::other_speed_code);
}

}  // namespace

extern "C" {

int dlgraft_static_unimplemented() {
  errno = ENOSYS;
  return -1;
}

// ---- A name service whose databases are all empty. ----

void* dlgraft_static_no_entry() { return nullptr; }
int dlgraft_static_no_more_entries(void*, char*, size_t, void** result) { return no_entry(result, ENOENT); }
int dlgraft_static_no_entry_by_1(Key, void*, char*, size_t, void** result) { return no_entry(result, 0); }
int dlgraft_static_no_entry_by_2(Key, Key, void*, char*, size_t, void** result) { return no_entry(result, 0); }

void* dlgraft_static_no_host() {
  h_errno = NO_RECOVERY;
  return nullptr;
}
int dlgraft_static_no_more_hosts(void*, char*, size_t, void** result, int* cause) {
  return no_host(result, cause, ENOENT);
}
int dlgraft_static_no_host_by_1(Key, void*, char*, size_t, void** result, int* cause) {
  return no_host(result, cause, 0);
}
int dlgraft_static_no_host_by_2(Key, Key, void*, char*, size_t, void** result, int* cause) {
  return no_host(result, cause, 0);
}
int dlgraft_static_no_host_by_3(Key, Key, Key, void*, char*, size_t, void** result, int* cause) {
  return no_host(result, cause, 0);
}

int dlgraft_static_getaddrinfo() { return EAI_FAIL; }

int dlgraft_static_getgrouplist(const char* /*user*/, gid_t group, gid_t* groups, int* count) {
  const bool has_room = *count >= 1;
  if (has_room) groups[0] = group;
  *count = 1;
  return has_room ? 1 : -1;
}

// ---- Functions that the linker calls dangerous. The plugin's author was told so, and the host's need not be. ----

char* dlgraft_static_tmpnam_r(char* name) {
  if (name == nullptr) return nullptr;
  std::snprintf(name, L_tmpnam, "%s/fileXXXXXX", P_tmpdir);
  return *__mktemp(name) != '\0' ? name : nullptr;
}

char* dlgraft_static_tmpnam(char* name) {
  static char shared_name[L_tmpnam];
  return dlgraft_static_tmpnam_r(name != nullptr ? name : shared_name);
}

char* dlgraft_static_tempnam(const char* folder, const char* prefix) {
  if (const char* preferred = secure_getenv("TMPDIR"); is_folder(preferred)) folder = preferred;
  if (!is_folder(folder)) folder = P_tmpdir;
  char* name = nullptr;
  if (asprintf(&name, "%s/%.5sXXXXXX", folder, prefix != nullptr && *prefix != '\0' ? prefix : "file") < 0) return {};
  if (*__mktemp(name) != '\0') return name;
  std::free(name);
  return nullptr;
}

char* dlgraft_static_getwd(char* buffer) {
  char path[PATH_MAX];
  if (buffer == nullptr) errno = EINVAL;
  if (buffer == nullptr || getcwd(path, sizeof path) == nullptr) return nullptr;
  return static_cast<char*>(std::memcpy(buffer, path, std::strlen(path) + 1));
}

// ---- What libraries built for an older glibc import. ----

int dlgraft_static_xmknod(int /*version*/, const char* path, mode_t mode, const dev_t* device) {
  return mknod(path, mode, *device);
}

int dlgraft_static_xmknodat(int /*version*/, int folder, const char* path, mode_t mode, const dev_t* device) {
  return mknodat(folder, path, mode, *device);
}

// Before glibc 2.42, a speed was a code. These are linked only with a glibc in which it is a rate.
speed_t dlgraft_static_old_cfgetispeed(const termios* settings) { return code_of(cfgetispeed(settings)); }
speed_t dlgraft_static_old_cfgetospeed(const termios* settings) { return code_of(cfgetospeed(settings)); }
int dlgraft_static_old_cfsetispeed(termios* settings, speed_t code) {
  return set_speed_by_code(settings, code, cfsetispeed);
}
int dlgraft_static_old_cfsetospeed(termios* settings, speed_t code) {
  return set_speed_by_code(settings, code, cfsetospeed);
}
// This one also took a rate.
int dlgraft_static_old_cfsetspeed(termios* settings, speed_t speed) {
  return set_speed_by_code(settings, dlgraft::platform::speed_code_of_rate(speed).value_or(speed), cfsetspeed);
}

// Before glibc 2.27, glob never called gl_lstat, so callers left it unset.
int dlgraft_static_old_glob(const char* pattern, int flags, int (*on_error)(const char*, int), glob_t* found) {
  if ((flags & GLOB_ALTDIRFUNC) != 0) found->gl_lstat = found->gl_stat;
  return glob(pattern, flags, on_error, found);
}
}
