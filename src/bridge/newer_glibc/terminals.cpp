// Since glibc 2.42 a speed is a number of bits a second. The host's tcsetattr can set only those that have a code.
#include <termios.h>

#include "bridge/common.h"
#include "platform/terminal_speeds.h"

namespace dlgraft::bridge::newer {
namespace {

using platform::input_speed_shift;
using platform::speed_code_bits;

int set_rate(termios& settings, speed_t rate, unsigned shift) {
  const auto code = platform::speed_code_of_rate(rate);
  if (!code) return failing(EINVAL, -1);
  settings.c_cflag = (settings.c_cflag & ~(speed_code_bits << shift)) | *code << shift;
  return 0;
}

speed_t rate_in(const termios& settings, unsigned shift) {
  return platform::rate_of_speed_code(settings.c_cflag >> shift & speed_code_bits).value_or(static_cast<speed_t>(-1));
}

}  // namespace

BRIDGED_SINCE(2.42, int, cfsetospeed, (termios * settings, speed_t rate)) { return set_rate(*settings, rate, 0); }
BRIDGED_SINCE(2.42, int, cfsetispeed, (termios * settings, speed_t rate)) {
  return set_rate(*settings, rate, input_speed_shift);
}
BRIDGED_SINCE(2.42, int, cfsetspeed, (termios * settings, speed_t rate)) {
  return set_rate(*settings, rate, 0) | set_rate(*settings, rate, input_speed_shift);
}
BRIDGED_SINCE(2.42, speed_t, cfgetospeed, (const termios* settings)) { return rate_in(*settings, 0); }
// Without a code of its own, input goes at the speed of output.
BRIDGED_SINCE(2.42, speed_t, cfgetispeed, (const termios* settings)) {
  const speed_t own = rate_in(*settings, input_speed_shift);
  return own != 0 ? own : rate_in(*settings, 0);
}

BRIDGED_SINCE(2.42, int, cfsetobaud, (termios * settings, speed_t rate)) { return bridged_cfsetospeed(settings, rate); }
BRIDGED_SINCE(2.42, int, cfsetibaud, (termios * settings, speed_t rate)) { return bridged_cfsetispeed(settings, rate); }
BRIDGED_SINCE(2.42, int, cfsetbaud, (termios * settings, speed_t rate)) { return bridged_cfsetspeed(settings, rate); }
BRIDGED_SINCE(2.42, speed_t, cfgetobaud, (const termios* settings)) { return bridged_cfgetospeed(settings); }
BRIDGED_SINCE(2.42, speed_t, cfgetibaud, (const termios* settings)) { return bridged_cfgetispeed(settings); }

}  // namespace dlgraft::bridge::newer
