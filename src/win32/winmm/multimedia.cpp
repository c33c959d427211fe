// The multimedia clock. There are no sound devices or joysticks.
#include "os/clock.h"
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

// The host's timers are finer than any period that can be asked for.
UINT accept_timer_period(UINT milliseconds) {
  constexpr UINT TIMERR_NOCANDO = 97;
  return milliseconds == 0 ? TIMERR_NOCANDO : 0;
}

}  // namespace

WIN32_EXPORT(winmm, DWORD, timeGetTime, ()) { return static_cast<DWORD>(os::uptime_ns() / 1'000'000); }
WIN32_EXPORT_AS(winmm, timeBeginPeriod, accept_timer_period);
WIN32_EXPORT_AS(winmm, timeEndPeriod, accept_timer_period);

WIN32_EXPORT(winmm, UINT, timeGetDevCaps, (std::array<UINT, 2> * periods, UINT size)) {
  if (periods == nullptr || size < sizeof *periods) return accept_timer_period(0);
  *periods = {1, 65535};
  return 0;
}

WIN32_EXPORT_AS(winmm, waveOutGetNumDevs, answers<0>);
WIN32_EXPORT_AS(winmm, waveInGetNumDevs, answers<0>);
WIN32_EXPORT_AS(winmm, midiOutGetNumDevs, answers<0>);
WIN32_EXPORT_AS(winmm, midiInGetNumDevs, answers<0>);
WIN32_EXPORT_AS(winmm, mixerGetNumDevs, answers<0>);
WIN32_EXPORT_AS(winmm, joyGetNumDevs, answers<0>);

}  // namespace dlgraft::win32
