// <fenv.h>, and the control and status words of <float.h>.
#include "win32/arch/float_environment.h"
#include "win32/crt/errors.h"
#include "win32/crt/exports.h"

namespace dlgraft::win32::crt {
namespace {

using arch::FloatEnvironment;

// The exceptions have the same bits in both headers, and so have the roundings.
constexpr uint32_t all_exceptions = FloatEnvironment::all_exceptions;
constexpr uint32_t rounding_shift = 8, rounding_bits = 0x300;
constexpr uint32_t denormals_masked = 0x80000, flushes_denormals = 0x1000000;
constexpr uint32_t known_control_bits = 0x030f031f;

// A set bit masks its exception.
uint32_t control_word_of(const FloatEnvironment& environment) {
  return (~environment.trapped & all_exceptions) | denormals_masked |
         static_cast<uint32_t>(environment.rounding) << rounding_shift |
         (environment.flushes_denormals ? flushes_denormals : 0);
}

FloatEnvironment environment_of(uint32_t control, uint32_t raised) {
  return {.raised = raised & all_exceptions,
          .trapped = ~control & all_exceptions,
          .rounding = static_cast<FloatEnvironment::Rounding>((control & rounding_bits) >> rounding_shift),
          .flushes_denormals = (control & flushes_denormals) != 0};
}

uint32_t change_control(uint32_t value, uint32_t mask) {
  const FloatEnvironment before = arch::float_environment();
  if (mask != 0) {
    arch::set_float_environment(environment_of((control_word_of(before) & ~mask) | (value & mask), before.raised));
  }
  return control_word_of(arch::float_environment());
}

// Returns the exceptions that were raised before.
uint32_t change_raised(uint32_t value, uint32_t mask) {
  FloatEnvironment environment = arch::float_environment();
  const uint32_t before = environment.raised;
  environment.raised = ((before & ~mask) | (value & mask)) & all_exceptions;
  arch::set_float_environment(environment);
  return before;
}

// fenv_t. FE_DFL_ENV is a constant of the caller's, with every exception masked on x64 and all zeros on ARM64.
struct SavedEnvironment {
  uint32_t control;
  uint32_t status;
};
constexpr uint32_t default_on_x64 = 0x3f00003f;

}  // namespace

CRT_EXPORT(_control87, change_control);
CRT_EXPORT(_controlfp, change_control);
CRT_EXPORT(_set_controlfp, change_control);
WIN32_EXPORT(crt, uint32_t, _statusfp, ()) { return arch::float_environment().raised; }
WIN32_EXPORT(crt, uint32_t, _clearfp, ()) { return change_raised(0, all_exceptions); }
WIN32_EXPORT(crt, void, _fpreset, ()) { arch::set_float_environment({}); }

WIN32_EXPORT(crt, Errno, _controlfp_s, (uint32_t * control, uint32_t value, uint32_t mask)) {
  const bool valid = (value & mask & ~known_control_bits) == 0;
  const uint32_t now = change_control(value, valid ? mask : 0);
  if (control != nullptr) *control = now;
  return valid ? Errno::none : invalid_parameter();
}

WIN32_EXPORT(crt, uint32_t, fegetround, ()) { return change_control(0, 0) & rounding_bits; }

WIN32_EXPORT(crt, int, fesetround, (uint32_t rounding)) {
  return (rounding & ~rounding_bits) != 0 || (change_control(rounding, rounding_bits) & rounding_bits) != rounding;
}

// FLT_ROUNDS, which numbers the roundings in another order.
WIN32_EXPORT(crt, int, __fpe_flt_rounds, ()) {
  constexpr int numbers[] = {1, 3, 2, 0};
  return numbers[api_fegetround() >> rounding_shift];
}

WIN32_EXPORT(crt, uint32_t, fetestexcept, (uint32_t exceptions)) { return api__statusfp() & exceptions; }

WIN32_EXPORT(crt, int, fegetexceptflag, (uint32_t * flags, uint32_t exceptions)) {
  *flags = api_fetestexcept(exceptions);
  return 0;
}

WIN32_EXPORT(crt, int, fesetexceptflag, (const uint32_t* flags, uint32_t exceptions)) {
  change_raised(*flags, exceptions);
  return 0;
}

WIN32_EXPORT(crt, int, feclearexcept, (uint32_t exceptions)) {
  change_raised(0, exceptions);
  return 0;
}

WIN32_EXPORT(crt, int, fegetenv, (SavedEnvironment * saved)) {
  *saved = {change_control(0, 0), api__statusfp()};
  return 0;
}

WIN32_EXPORT(crt, int, fesetenv, (const SavedEnvironment* saved)) {
  const bool is_default = saved->control == 0 || saved->control == default_on_x64;
  arch::set_float_environment(environment_of(is_default ? all_exceptions : saved->control, saved->status));
  return 0;
}

WIN32_EXPORT(crt, int, feholdexcept, (SavedEnvironment * saved)) {
  api_fegetenv(saved);
  arch::set_float_environment(environment_of(saved->control | all_exceptions, 0));
  return 0;
}

}  // namespace dlgraft::win32::crt
