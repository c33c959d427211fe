// glibc's libm sets errno, and musl's only raises exceptions.
#include <fenv.h>
#include <math.h>

#include <bit>
#include <cstring>
#include <limits>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/cpu.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/glibc_on_musl/quadruple.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// Whether a result of zero can only be one that was too small.
enum class Zero : bool { is_exact, is_underflow };

template <typename Number, typename... Arguments>
Number with_errno(Number result, Zero zero, Arguments... arguments) {
  if (__builtin_isnormal(result)) [[likely]]
    return result;
  if (__builtin_isnan(result)) {
    if (!(__builtin_isnan(arguments) || ...)) errno = EDOM;
  } else if (__builtin_isinf(result) || (result == 0 && zero == Zero::is_underflow)) {
    if ((__builtin_isfinite(arguments) && ...)) errno = ERANGE;
  }
  return result;
}

// The first bit of a NaN's fraction says that it is quiet.
template <typename Bits>
bool is_signaling(Bits bits, unsigned fraction_size, unsigned exponent_size) {
  const Bits magnitude = bits & ((Bits{1} << (fraction_size + exponent_size)) - 1);
  const Bits infinity = ((Bits{1} << exponent_size) - 1) << fraction_size;
  return magnitude > infinity && magnitude < (infinity | Bits{1} << (fraction_size - 1));
}

template <typename Number>
Number round_to_even(Number number, Number (*round_away)(Number)) {
  const Number away = round_away(number);
  return __builtin_isfinite(number) && (away - number == Number{0.5} || number - away == Number{0.5})
             ? 2 * round_away(number / 2)
             : away;
}

}  // namespace

#define IN_EACH_WIDTH(DEFINE, name, ...) \
  DEFINE(name, double, __VA_ARGS__) DEFINE(name##f, float, __VA_ARGS__) DEFINE(name##l, long double, __VA_ARGS__)

#define UNARY(name, Number, zero) \
  BRIDGED(Number, name, (Number x)) { return with_errno(::name(x), Zero::zero, x); }
#define BINARY(name, Number, zero)                                               \
  BRIDGED(Number, name, (Number x, Number y)) {                                  \
    return with_errno(::name(x, y), x == 0 ? Zero::is_exact : Zero::zero, x, y); \
  }
#define SCALING(name, Number, zero)                                               \
  BRIDGED(Number, name, (Number x, int power)) {                                  \
    return with_errno(::name(x, power), x == 0 ? Zero::is_exact : Zero::zero, x); \
  }
IN_EACH_WIDTH(UNARY, acos, is_exact)
IN_EACH_WIDTH(UNARY, asin, is_exact)
IN_EACH_WIDTH(UNARY, atanh, is_exact)
IN_EACH_WIDTH(UNARY, cos, is_exact)
IN_EACH_WIDTH(UNARY, cosh, is_exact)
IN_EACH_WIDTH(UNARY, erfc, is_underflow)
IN_EACH_WIDTH(UNARY, exp, is_underflow)
IN_EACH_WIDTH(UNARY, exp10, is_underflow)
IN_EACH_WIDTH(UNARY, exp2, is_underflow)
IN_EACH_WIDTH(UNARY, expm1, is_exact)
IN_EACH_WIDTH(UNARY, lgamma, is_exact)
IN_EACH_WIDTH(UNARY, log, is_exact)
IN_EACH_WIDTH(UNARY, log10, is_exact)
IN_EACH_WIDTH(UNARY, log1p, is_exact)
IN_EACH_WIDTH(UNARY, log2, is_exact)
IN_EACH_WIDTH(UNARY, sin, is_exact)
IN_EACH_WIDTH(UNARY, sinh, is_exact)
IN_EACH_WIDTH(UNARY, sqrt, is_exact)
IN_EACH_WIDTH(UNARY, tan, is_exact)
IN_EACH_WIDTH(UNARY, tgamma, is_underflow)
IN_EACH_WIDTH(BINARY, fmod, is_exact)
IN_EACH_WIDTH(BINARY, hypot, is_exact)
IN_EACH_WIDTH(BINARY, pow, is_underflow)
IN_EACH_WIDTH(BINARY, remainder, is_exact)
IN_EACH_WIDTH(SCALING, ldexp, is_underflow)
// musl 1.2.3 gives a number for some that are far below zero.
#define FROM_ONE_UP(name, Number, zero) \
  BRIDGED(Number, name, (Number x)) { return with_errno(::name(x < 0 ? 0 : x), Zero::zero, x); }
IN_EACH_WIDTH(FROM_ONE_UP, acosh, is_exact)

#define EXPONENT(name, Number, ...)                                                                         \
  BRIDGED(int, name, (Number x)) {                                                                          \
    if (x != 0 && __builtin_isfinite(x)) return ::name(x);                                                  \
    return failing(EDOM, x == 0 ? exponent_of_zero() : __builtin_isnan(x) ? exponent_of_nan() : INT32_MAX); \
  }
IN_EACH_WIDTH(EXPONENT, ilogb, )

#define SUCCEEDED_BY(name, successor) \
  BRIDGE_ALIAS(name, successor) BRIDGE_ALIAS(name##f, successor##f) BRIDGE_ALIAS(name##l, successor##l)
SUCCEEDED_BY(scalbn, ldexp)
SUCCEEDED_BY(gamma, lgamma)
SUCCEEDED_BY(drem, remainder)
SUCCEEDED_BY(pow10, exp10)

// What -ffast-math called before glibc 2.31.
#define FINITE(name, ...) BRIDGE_ALIAS(__##name##_finite, name)
IN_EACH_WIDTH(FINITE, acos, )
IN_EACH_WIDTH(FINITE, acosh, )
IN_EACH_WIDTH(FINITE, asin, )
IN_EACH_WIDTH(FINITE, atan2, )
IN_EACH_WIDTH(FINITE, atanh, )
IN_EACH_WIDTH(FINITE, cosh, )
IN_EACH_WIDTH(FINITE, exp, )
IN_EACH_WIDTH(FINITE, exp10, )
IN_EACH_WIDTH(FINITE, exp2, )
IN_EACH_WIDTH(FINITE, fmod, )
IN_EACH_WIDTH(FINITE, hypot, )
IN_EACH_WIDTH(FINITE, log, )
IN_EACH_WIDTH(FINITE, log10, )
IN_EACH_WIDTH(FINITE, log2, )
IN_EACH_WIDTH(FINITE, pow, )
IN_EACH_WIDTH(FINITE, remainder, )
IN_EACH_WIDTH(FINITE, sinh, )
IN_EACH_WIDTH(FINITE, sqrt, )

#define CLASSIFYING(name, Number, test)               \
  BRIDGED(int, __##name, (Number x)) { return test; } \
  BRIDGE_ALIAS(name, __##name)
IN_EACH_WIDTH(CLASSIFYING, isnan, __builtin_isnan(x))
IN_EACH_WIDTH(CLASSIFYING, isinf, __builtin_isinf(x) ? (x < 0 ? -1 : 1) : 0)
IN_EACH_WIDTH(CLASSIFYING, finite, __builtin_isfinite(x))

BRIDGED(int, __issignalingf, (float x)) { return is_signaling(std::bit_cast<uint32_t>(x), 23, 8); }
BRIDGED(int, __issignaling, (double x)) { return is_signaling(std::bit_cast<uint64_t>(x), 52, 11); }
BRIDGED(int, __issignalingf128, (Quadruple x)) { return is_signaling(std::bit_cast<unsigned __int128>(x), 112, 15); }
BRIDGED(int, __issignalingl, (long double x)) {
  unsigned __int128 bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  if (std::numeric_limits<long double>::digits > 64) return is_signaling(bits, 112, 15);
  // The x87's format stores the one before the point.
  return is_signaling((bits >> 64) << 63 | (bits & INT64_MAX), 63, 15);
}

BRIDGED(float, roundevenf, (float x)) { return round_to_even(x, ::roundf); }
BRIDGED(double, roundeven, (double x)) { return round_to_even<double>(x, ::round); }
BRIDGED(long double, roundevenl, (long double x)) { return round_to_even(x, ::roundl); }

BRIDGED_FOR_EACH_CPU(feenableexcept, fedisableexcept, fegetexcept)

// musl knows nothing of traps.
BRIDGED(int, feholdexcept, (fenv_t * saved)) {
  feholdexcept(saved);
  return bridged_fedisableexcept(FE_ALL_EXCEPT) < 0;
}
BRIDGED(int, fesetenv, (const fenv_t* state)) {
  const bool traps_all = address_of(state).value == static_cast<uint64_t>(glibc::environment_with_traps);
  return fesetenv(traps_all ? FE_DFL_ENV : state) != 0 || (traps_all && bridged_feenableexcept(FE_ALL_EXCEPT) < 0);
}
BRIDGED(int, feupdateenv, (const fenv_t* state)) {
  const int raised = fetestexcept(FE_ALL_EXCEPT);
  return bridged_fesetenv(state) != 0 || feraiseexcept(raised) != 0;
}

}  // namespace dlgraft::bridge::from_glibc
