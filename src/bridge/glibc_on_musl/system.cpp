// System calls that musl 1.2.3 does not wrap, and facts about the machine.
#include <fcntl.h>
#include <getopt.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/newer_glibc/system_call.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// Empty if it cannot be read.
struct SystemFile {
  template <typename... Arguments>
  explicit SystemFile(const char* format, Arguments... arguments) {
    char path[96];
    snprintf(path, sizeof path, format, "/sys/devices/system/cpu", arguments...);
    const ScopedValue kept(errno, 0);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, text, sizeof text - 1) < 0) text[0] = '\0';
    if (file >= 0) close(file);
  }

  char text[512] = {};
};

// musl counts those that the calling thread may run on, but programs make tables that any CPU's number indexes.
int count_processors(const char* list) {
  SystemFile file("%s/%s", list);
  long count = 0;
  for (char* next = file.text; *next >= '0' && *next <= '9'; next += *next == ',') {
    const long first = strtol(next, &next, 10);
    count += 1 + (*next == '-' ? strtol(next + 1, &next, 10) - first : 0);
  }
  return static_cast<int>(count != 0 ? count : sysconf(_SC_NPROCESSORS_ONLN));
}

// Zero if it is not known, as in glibc.
long describe_cache(int setting) {
  constexpr char files[][24] = {"size", "ways_of_associativity", "coherency_line_size"};
  const int cache = (setting - glibc::first_cache_setting) / 3;
  for (int index = 0; index < 8; ++index) {
    const auto read = [&](const char* name) { return SystemFile("%s/cpu0/cache/index%d/%s", index, name); };
    if (atoi(read("level").text) != std::max(cache, 1) || (read("type").text[0] == 'I') != (cache == 0)) continue;
    SystemFile file = read(files[(setting - glibc::first_cache_setting) % 3]);
    char* unit = nullptr;
    const long number = strtol(file.text, &unit, 10);
    return *unit == 'K' ? number << 10 : number;
  }
  return 0;
}

long least_signal_stack() {
  constexpr unsigned long at_minsigstksz = 51;
  const ScopedValue kept(errno, 0);
  return std::max<long>(static_cast<long>(getauxval(at_minsigstksz)), MINSIGSTKSZ);
}

// A kernel that lacks the call supports none of the flags.
ssize_t with_flags(long call, int file, const iovec* parts, int count, off_t offset, int flags) {
  const long size = syscall(call, file, parts, count, offset, 0L, flags);
  return size < 0 && errno == ENOSYS ? failing(ENOTSUP, -1) : size;
}

}  // namespace

BRIDGED_SYSTEM_CALL(2.0, close_range, 436)
BRIDGED_SYSTEM_CALL(2.0, execveat, SYS_execveat)
BRIDGED_SYSTEM_CALL(2.0, renameat2, SYS_renameat2)
BRIDGED_SYSTEM_CALL(2.0, statx, SYS_statx)
BRIDGED_SYSTEM_CALL(2.0, tgkill, SYS_tgkill)

BRIDGED(long, epoll_pwait2, (long poller, void* events, long room, const timespec* timeout, const sigset_t* mask)) {
  return syscall(441, poller, events, room, timeout, mask, long{_NSIG / 8});
}
BRIDGED(long, getcpu, (unsigned* cpu, unsigned* node)) { return syscall(SYS_getcpu, cpu, node, nullptr); }
BRIDGED(int, getpt, ()) { return posix_openpt(O_RDWR); }

BRIDGED(ssize_t, preadv2, (int file, const iovec* parts, int count, off_t offset, int flags)) {
  if (flags == 0) return offset == -1 ? readv(file, parts, count) : preadv(file, parts, count, offset);
  return with_flags(SYS_preadv2, file, parts, count, offset, flags);
}
BRIDGED(ssize_t, pwritev2, (int file, const iovec* parts, int count, off_t offset, int flags)) {
  if (flags == 0) return offset == -1 ? writev(file, parts, count) : pwritev(file, parts, count, offset);
  return with_flags(SYS_pwritev2, file, parts, count, offset, flags);
}
BRIDGE_ALIAS(preadv64v2, preadv2)
BRIDGE_ALIAS(pwritev64v2, pwritev2)

BRIDGED(void, closefrom, (int lowest)) {
  lowest = std::max(lowest, 0);
  if (bridged_close_range(lowest, UINT32_MAX, 0, 0, 0) == 0) return;
  for (int file = lowest, end = getdtablesize(); file < end; ++file) close(file);
}

BRIDGED(int, get_nprocs, ()) { return count_processors("online"); }
BRIDGED(int, get_nprocs_conf, ()) { return count_processors("possible"); }

BRIDGED(long, sysconf, (int setting)) {
  if (setting >= glibc::first_cache_setting && setting <= glibc::last_cache_setting) return describe_cache(setting);
  switch (setting) {
    case _SC_NPROCESSORS_CONF:
      return bridged_get_nprocs_conf();
    case _SC_NPROCESSORS_ONLN:
      return bridged_get_nprocs();
    // Callers allocate this much, without a look at musl's -1.
    case _SC_GETPW_R_SIZE_MAX:
    case _SC_GETGR_R_SIZE_MAX:
      return 1024;
    case _SC_LINE_MAX:
      return 2048;
    case _SC_NGROUPS_MAX:
      return 65536;
    // PTHREAD_STACK_MIN, MINSIGSTKSZ and SIGSTKSZ are these calls since glibc 2.34.
    case _SC_THREAD_STACK_MIN:
      return std::max<long>(least_signal_stack(), 16384);
    case glibc::least_signal_stack_setting:
      return least_signal_stack();
    case glibc::signal_stack_setting:
      return std::max<long>(4 * least_signal_stack(), SIGSTKSZ);
    default:
      return sysconf(setting);
  }
}
BRIDGE_ALIAS(__sysconf, sysconf)

// The release whose interface the bridge is tested against.
BRIDGED(const char*, gnu_get_libc_version, ()) { return "2.36"; }
BRIDGED(const char*, gnu_get_libc_release, ()) { return "stable"; }

BRIDGED(unsigned, gnu_dev_major, (dev_t device)) { return major(device); }
BRIDGED(unsigned, gnu_dev_minor, (dev_t device)) { return minor(device); }
BRIDGED(dev_t, gnu_dev_makedev, (unsigned major_number, unsigned minor_number)) {
  return makedev(major_number, minor_number);
}

BRIDGED(char*, canonicalize_file_name, (const char* path)) { return realpath(path, nullptr); }

// The length of a control message is a whole word in glibc.
BRIDGED(cmsghdr*, __cmsg_nxthdr, (const msghdr* message, cmsghdr* last)) {
  const size_t length = *reinterpret_cast<const size_t*>(last);
  const size_t left = address_of(message->msg_control) + message->msg_controllen - address_of(last);
  if (length < sizeof *last || length > left || CMSG_ALIGN(length) + sizeof *last > left) return nullptr;
  return pointer_to<cmsghdr>(address_of(last) + CMSG_ALIGN(length));
}

// glibc's goes on past operands, which in musl only the long form does.
BRIDGED(int, getopt, (int count, char* const* arguments, const char* options)) {
  return getenv("POSIXLY_CORRECT") != nullptr ? getopt(count, arguments, options)
                                              : getopt_long(count, arguments, options, nullptr, nullptr);
}

}  // namespace dlgraft::bridge::from_glibc
