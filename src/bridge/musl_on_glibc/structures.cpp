// Functions whose structures or constants are others in musl.
#include <ftw.h>
#include <regex.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <limits>

#include "bridge/common.h"
#include "bridge/musl_on_glibc/musl_abi.h"
#include "platform/terminal_speeds.h"

namespace dlgraft::bridge::from_musl {
namespace {

using WalkVisitor = int (*)(const char*, const struct stat*, int, FTW*);
constinit thread_local WalkVisitor walk_visitor = nullptr;

void clear_padding(msghdr& message) {
  message.msg_iovlen &= UINT32_MAX;
  message.msg_controllen &= UINT32_MAX;
}

}  // namespace

BRIDGED(int, regcomp, (musl_library::Regex * regex, const char* pattern, int flags)) {
  auto hosts = allocate<regex_t>(1);
  if (!hosts) return REG_ESPACE;
  const int status = regcomp(hosts.get(), pattern, flags);
  if (status != 0) return status > REG_BADRPT ? REG_BADPAT : status;
  regex->group_count = hosts[0].re_nsub;
  regex->reports_no_groups = (flags & REG_NOSUB) != 0;
  regex->opaque = hosts.release();
  return 0;
}

BRIDGED(int, regexec,
        (const musl_library::Regex* regex, const char* text, size_t count, musl_library::RegexMatch* matches,
         int flags)) {
  if (regex->reports_no_groups) count = 0;
  const auto found = allocate<regmatch_t>(count + 1);
  if (!found) return REG_ESPACE;
  const int status = regexec(static_cast<const regex_t*>(regex->opaque), text, count, found.get(), flags);
  for (size_t index = 0; status == 0 && index < count; ++index)
    matches[index] = {found[index].rm_so, found[index].rm_eo};
  return status;
}

BRIDGED(void, regfree, (musl_library::Regex * regex)) {
  const Block<regex_t> hosts(static_cast<regex_t*>(regex->opaque));
  regfree(hosts.get());
}

BRIDGED(int, nftw, (const char* path, WalkVisitor visit, int most_descriptors, int flags)) {
  const ScopedValue visiting(walk_visitor, visit);
  const WalkVisitor renumber = [](const char* name, const struct stat* status, int type, FTW* place) {
    return walk_visitor(name, status, type + musl_library::walk_type_offset, place);
  };
  return nftw(path, renumber, most_descriptors, flags);
}
BRIDGED(int, ftw, (const char* path, WalkVisitor visit, int most_descriptors)) {
  return bridged_nftw(path, visit, most_descriptors, FTW_PHYS);
}
BRIDGE_ALIAS(nftw64, nftw)
BRIDGE_ALIAS(ftw64, ftw)

BRIDGED(ssize_t, sendmsg, (int socket, const msghdr* given, int flags)) {
  msghdr message = *given;
  clear_padding(message);
  const size_t size = message.msg_controllen;
  const auto control = size != 0 ? allocate<std::byte>(size) : nullptr;
  if (size != 0 && !control) return -1;
  if (size != 0) message.msg_control = std::memcpy(control.get(), given->msg_control, size);
  for (size_t at = 0; at + sizeof(cmsghdr) <= size;) {
    auto& header = *reinterpret_cast<musl_library::ControlMessage*>(&control[at]);
    header.padding = 0;
    at += std::max(CMSG_ALIGN(header.length), sizeof header);
  }
  return sendmsg(socket, &message, flags);
}

BRIDGED(int, sendmmsg, (int socket, mmsghdr* messages, unsigned count, int flags)) {
  for (unsigned sent = 0; sent < count; ++sent) {
    const ssize_t size = bridged_sendmsg(socket, &messages[sent].msg_hdr, flags);
    if (size < 0) return sent != 0 ? static_cast<int>(sent) : -1;
    messages[sent].msg_len = static_cast<unsigned>(size);
  }
  return static_cast<int>(count);
}

BRIDGED(ssize_t, recvmsg, (int socket, msghdr* message, int flags)) {
  clear_padding(*message);
  return recvmsg(socket, message, flags);
}

BRIDGED(int, recvmmsg, (int socket, mmsghdr* messages, unsigned count, int flags, timespec* timeout)) {
  for (unsigned index = 0; index < count; ++index) clear_padding(messages[index].msg_hdr);
  return recvmmsg(socket, messages, count, flags, timeout);
}

BRIDGED(locale_t, newlocale, (int mask, const char* name, locale_t base)) {
  return newlocale(mask == musl_library::every_locale_category ? LC_ALL_MASK : mask & LC_ALL_MASK, name, base);
}
BRIDGE_ALIAS(__newlocale, newlocale)

// A speed is a code in musl, and a rate in a glibc from 2.42 on. Input goes at the speed of output.
BRIDGED(speed_t, cfgetospeed, (const termios* settings)) { return settings->c_cflag & platform::speed_code_bits; }
BRIDGED(int, cfsetospeed, (termios * settings, speed_t code)) {
  if ((code & ~platform::speed_code_bits) != 0) return failing(EINVAL, -1);
  settings->c_cflag = (settings->c_cflag & ~platform::speed_code_bits) | code;
  return 0;
}
BRIDGED(int, cfsetispeed, (termios * settings, speed_t code)) {
  return code != 0 ? bridged_cfsetospeed(settings, code) : 0;
}
BRIDGE_ALIAS(cfgetispeed, cfgetospeed)
BRIDGE_ALIAS(cfsetspeed, cfsetospeed)

BRIDGED(void, setbuf, (FILE * stream, char* buffer)) { setbuffer(stream, buffer, musl_library::stream_buffer_size); }

// On aarch64 glibc has other results for zero and for a NaN. dlgraft does not link libm, so this reads the bits.
BRIDGED(int, ilogbl, (long double x)) {
  using Limits = std::numeric_limits<long double>;
  if (x == 0 || !__builtin_isfinite(x)) return __builtin_isinf(x) ? INT32_MAX : INT32_MIN;
  const int scale = __builtin_isnormal(x) ? 0 : 200;
  if (scale != 0) x *= 0x1p200L;
  uint16_t words[8];
  std::memcpy(words, &x, sizeof words);
  return (words[Limits::digits > 64 ? 7 : 4] & 0x7fff) - (Limits::max_exponent - 1) - scale;
}
BRIDGED(int, ilogb, (double x)) { return bridged_ilogbl(x); }
BRIDGED(int, ilogbf, (float x)) { return bridged_ilogbl(x); }

BRIDGED(int, tcgetwinsize, (int terminal, winsize* size)) { return ioctl(terminal, TIOCGWINSZ, size); }
BRIDGED(int, tcsetwinsize, (int terminal, const winsize* size)) { return ioctl(terminal, TIOCSWINSZ, size); }

// FLT_ROUNDS, by what sums do, as fegetround would take libm.
BRIDGED(int, __flt_rounds, ()) {
  const volatile double one = 1;
  const volatile double little = 0x1p-80;
  return one + little > one ? 2 : -one - little < -one ? 3 : one - little < one ? 0 : 1;
}

BRIDGED(int, issetugid, ()) { return os::is_privileged(); }

}  // namespace dlgraft::bridge::from_musl
