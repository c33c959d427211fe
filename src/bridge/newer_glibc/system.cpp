// System calls that glibc has wrapped since 2.35, and what is a few lines over them.
#include <arpa/inet.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "bridge/common.h"
#include "bridge/newer_glibc/system_call.h"

namespace dlgraft::bridge::newer {

BRIDGED_SYSTEM_CALL(2.36, pidfd_send_signal, 424)
BRIDGED_SYSTEM_CALL(2.36, open_tree, 428)
BRIDGED_SYSTEM_CALL(2.36, move_mount, 429)
BRIDGED_SYSTEM_CALL(2.36, fsopen, 430)
BRIDGED_SYSTEM_CALL(2.36, fsconfig, 431)
BRIDGED_SYSTEM_CALL(2.36, fsmount, 432)
BRIDGED_SYSTEM_CALL(2.36, fspick, 433)
BRIDGED_SYSTEM_CALL(2.36, pidfd_open, 434)
BRIDGED_SYSTEM_CALL(2.36, pidfd_getfd, 438)
BRIDGED_SYSTEM_CALL(2.36, process_madvise, 440)
BRIDGED_SYSTEM_CALL(2.36, mount_setattr, 442)
BRIDGED_SYSTEM_CALL(2.36, process_mrelease, 448)
BRIDGED_SYSTEM_CALL(2.41, sched_setattr, SYS_sched_setattr)
BRIDGED_SYSTEM_CALL(2.41, sched_getattr, SYS_sched_getattr)
BRIDGED_SYSTEM_CALL(2.43, openat2, 437)
BRIDGED_SYSTEM_CALL(2.43, mseal, 462)

// It has no way to fail, so glibc's ends the process too.
BRIDGED_SINCE(2.36, void, arc4random_buf, (void* buffer, size_t size)) {
  const ScopedValue kept(errno, 0);
  for (size_t done = 0; done < size;) {
    const long count = syscall(SYS_getrandom, static_cast<char*>(buffer) + done, size - done, 0);
    if (count < 0 && errno != EINTR) end_for("Fatal error: cannot get entropy for arc4random\n");
    if (count > 0) done += static_cast<size_t>(count);
  }
}

BRIDGED_SINCE(2.36, uint32_t, arc4random, ()) {
  uint32_t value = 0;
  bridged_arc4random_buf(&value, sizeof value);
  return value;
}

BRIDGED_SINCE(2.36, uint32_t, arc4random_uniform, (uint32_t limit)) {
  if (limit < 2) return 0;
  const uint32_t uneven = (0 - limit) % limit;
  uint32_t value = 0;
  while ((value = bridged_arc4random()) < uneven) continue;
  return value % limit;
}

BRIDGED_SINCE(2.42, const char*, __inet_ntop_chk,
              (int family, const void* from, char* to, socklen_t size, size_t room)) {
  check_room(size, room);
  return inet_ntop(family, from, to, size);
}

BRIDGED_SINCE(2.42, int, __inet_pton_chk, (int family, const char* from, void* to, size_t room)) {
  check_room(family == AF_INET ? sizeof(in_addr) : family == AF_INET6 ? sizeof(in6_addr) : 0, room);
  return inet_pton(family, from, to);
}

LEFT_OUT("the host's posix_spawn cannot make a pidfd, or start a process in a cgroup", pidfd_spawn, pidfd_spawnp,
         posix_spawnattr_getcgroup_np, posix_spawnattr_setcgroup_np)

}  // namespace dlgraft::bridge::newer
