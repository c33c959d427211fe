// <math.h> and <complex.h>, by the host's libm. A process that loads only ELF must not pay for libm, so it is loaded
// when a DLL first needs it. Microsoft's long double is a double.
#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "runtime/fatal.h"
#include "win32/crt/callbacks.h"
#include "win32/crt/errors.h"
#include "win32/crt/exports.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {
namespace {

// A string as the argument of a template.
template <size_t size>
struct Name {
  constexpr Name(const char (&given)[size]) { std::copy_n(given, size, text); }
  char text[size];
};

[[gnu::cold, gnu::noinline]] void* find_in_libm(const char* name) {
  Result<void*> address = loader().math_function(name);
  if (!address) runtime::fatal_error(concat("a DLL called ", name, ", which needs libm: ", address.error().message));
  return *address;
}

// This and its two callers are inlined early: GCC is slow to go back and forth between functions of two conventions.
template <Name name, typename Function>
[[gnu::always_inline]] inline Function* host_function() {
  static constinit std::atomic<void*> known{nullptr};
  void* address = known.load(std::memory_order_acquire);
  if (address == nullptr) known = address = find_in_libm(name.text);
  return reinterpret_cast<Function*>(address);
}

// struct _exception, for _matherr.
struct MathError {
  enum Kind : int32_t { domain = 1, singularity, overflow, underflow } kind;
  const char* name;
  double first, second, result;
};
using MathErrorHandler = int(WINAPI*)(MathError* error);
constinit std::atomic<MathErrorHandler> math_error_handler{nullptr};

// Carries the host's errno over. A domain error gives the NaN that prints as -nan(ind).
[[gnu::cold, gnu::noinline]] double report(const char* name, double result, double first = 0, double second = 0,
                                           double /*third*/ = 0) {
  MathError error{MathError::domain, name, first, second, -std::numeric_limits<double>::quiet_NaN()};
  if (errno != EDOM) {
    const bool is_pole = first == 0 || std::string_view(name).starts_with("log");
    error.kind = !std::isinf(result) ? MathError::underflow : is_pole ? MathError::singularity : MathError::overflow;
    error.result = result;
  }
  const MathErrorHandler handler = math_error_handler;
  if (is_still_loaded(handler) && call_dll(handler, &error) != 0) return error.result;
  if (error.kind != MathError::underflow) set_errno(error.kind == MathError::domain ? Errno::domain : Errno::range);
  return error.result;
}

template <Name name, typename Float, typename... Parameters>
[[gnu::always_inline]] inline Float checked(Parameters... arguments) {
  auto* function = host_function<name, Float(Parameters...)>();
  errno = 0;
  const Float result = function(arguments...);
  // Where libm sets no errno, the result tells.
  if (!std::isfinite(result) && errno == 0) {
    if (std::isnan(result) && !(std::isnan(static_cast<double>(arguments)) || ...)) errno = EDOM;
    if (std::isinf(result) && (std::isfinite(static_cast<double>(arguments)) && ...)) errno = ERANGE;
  }
  if (errno != EDOM && errno != ERANGE) return result;
  return static_cast<Float>(report(name.text, result, static_cast<double>(arguments)...));
}

template <Name name, typename Returned, typename... Parameters>
[[gnu::always_inline]] inline Returned unchecked(Parameters... arguments) {
  return host_function<name, Returned(Parameters...)>()(arguments...);
}

// lround and its kin. Windows' long is too small to leave this to the host.
template <Name rounding, typename Integer, typename Float>
Integer to_integer(Float value) {
  const double whole = unchecked<rounding, double, double>(value);
  constexpr double limit = -static_cast<double>(std::numeric_limits<Integer>::min());
  return whole >= -limit && whole < limit ? static_cast<Integer>(whole) : failed(Errno::domain, Integer{0});
}

template <typename Float>
int exponent_of(Float value) {
  if (value == 0) return std::numeric_limits<int>::min();
  return std::isfinite(value) ? unchecked<"ilogb", int, double>(value) : std::numeric_limits<int>::max();
}

float next_float_toward(float from, double to) {
  if (std::isnan(to) || from == to) return static_cast<float>(to);
  return checked<"nextafterf", float>(from, to > from ? HUGE_VALF : -HUGE_VALF);
}

// The FP_ constants of Microsoft's <math.h>.
template <typename Float>
int16_t classify(Float value) {
  return static_cast<int16_t>(__builtin_fpclassify(2, 1, -1, -2, 0, value));
}

template <typename Float>
int16_t classify_at(const Float* value) {
  return classify(*value);
}

template <typename Float>
int sign_bit(Float value) {
  return std::signbit(value) ? 0x8000 : 0;
}

// _FP_LT, _FP_EQ or _FP_GT; zero if they are unordered.
template <typename Float>
int compare_floats(Float a, Float b) {
  return std::isless(a, b) ? 1 : a == b ? 2 : std::isgreater(a, b) ? 4 : 0;
}

// The _FPCLASS_ bits, which run from the NaNs, through negative infinity, to positive infinity.
template <typename Float>
int detailed_class(Float value) {
  if (std::isnan(value)) {
    using Bits = std::conditional_t<sizeof(Float) == 8, uint64_t, uint32_t>;
    return (std::bit_cast<Bits>(value) >> (std::numeric_limits<Float>::digits - 2) & 1) != 0 ? 2 : 1;
  }
  const int steps_from_zero = __builtin_fpclassify(0, 3, 2, 1, 0, value);
  return std::signbit(value) ? 0x20 >> steps_from_zero : 0x40 << steps_from_zero;
}

template <typename Float>
int is_nan(Float value) {
  return std::isnan(value);
}

template <typename Float>
int is_finite(Float value) {
  return std::isfinite(value);
}

template <typename Float>
Float negated(Float value) {
  return -value;
}

template <typename Float>
Float quiet_nan() {
  return std::numeric_limits<Float>::quiet_NaN();
}

// _Dcomplex and _Fcomplex. The host passes this as it passes its own complex numbers.
template <typename Float>
struct Complex {
  Float real, imaginary;
};

template <typename Float>
Complex<Float> build(Float real, Float imaginary) {
  return {real, imaginary};
}

template <typename Float>
Complex<Float> multiply(Complex<Float> a, Complex<Float> b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

template <typename Float>
Complex<Float> scale(Complex<Float> a, Float factor) {
  return {a.real * factor, a.imaginary * factor};
}

// Only glibc has a clog10.
template <typename Float>
Complex<Float> common_logarithm(Complex<Float> value) {
  const auto natural = unchecked<"clog", Complex<double>>(Complex<double>{value.real, value.imaginary});
  return {static_cast<Float>(natural.real / M_LN10), static_cast<Float>(natural.imaginary / M_LN10)};
}

}  // namespace

// `define` is given the exported name, the host's name, and the type.
#define IN_THREE_SIZES(define, name) \
  define(name, name, double);        \
  define(name##f, name##f, float);   \
  define(name##l, name, double)

#define UNARY(name, host, Float) CRT_EXPORT(name, checked<#host, Float, Float>)
#define BINARY(name, host, Float) CRT_EXPORT(name, checked<#host, Float, Float, Float>)
#define TERNARY(name, host, Float) CRT_EXPORT(name, checked<#host, Float, Float, Float, Float>)
#define SCALING(name, host, Float) CRT_EXPORT(name, checked<#host, Float, Float, int>)
#define WITH_EXPONENT(name, host, Float) CRT_EXPORT(name, unchecked<#host, Float, Float, int*>)
#define WITH_WHOLE_PART(name, host, Float) CRT_EXPORT(name, unchecked<#host, Float, Float, Float*>)
#define WITH_QUOTIENT(name, host, Float) CRT_EXPORT(name, unchecked<#host, Float, Float, Float, int*>)
#define EXPONENT(name, host, Float) CRT_EXPORT(name, exponent_of<Float>)
#define QUIET_NAN(name, host, Float) CRT_EXPORT(name, quiet_nan<Float>)
#define ROUND_TO_LONG(name, host, Float) CRT_EXPORT(name, to_integer<"round", int32_t, Float>)
#define ROUND_TO_LONG_LONG(name, host, Float) CRT_EXPORT(name, to_integer<"round", int64_t, Float>)
#define RINT_TO_LONG(name, host, Float) CRT_EXPORT(name, to_integer<"rint", int32_t, Float>)
#define RINT_TO_LONG_LONG(name, host, Float) CRT_EXPORT(name, to_integer<"rint", int64_t, Float>)
#define COMPLEX_TO_REAL(name, host, Float) CRT_EXPORT(name, unchecked<#host, Float, Complex<Float>>)
#define COMPLEX_UNARY(name, host, Float) CRT_EXPORT(name, unchecked<#host, Complex<Float>, Complex<Float>>)
#define COMPLEX_LOG10(name, host, Float) CRT_EXPORT(name, common_logarithm<Float>)
#define COMPLEX_BINARY(name, host, Float) \
  CRT_EXPORT(name, unchecked<#host, Complex<Float>, Complex<Float>, Complex<Float>>)

IN_THREE_SIZES(UNARY, acos);
IN_THREE_SIZES(UNARY, acosh);
IN_THREE_SIZES(UNARY, asin);
IN_THREE_SIZES(UNARY, asinh);
IN_THREE_SIZES(UNARY, atan);
IN_THREE_SIZES(UNARY, atanh);
IN_THREE_SIZES(UNARY, cbrt);
IN_THREE_SIZES(UNARY, ceil);
IN_THREE_SIZES(UNARY, cos);
IN_THREE_SIZES(UNARY, cosh);
IN_THREE_SIZES(UNARY, erf);
IN_THREE_SIZES(UNARY, erfc);
IN_THREE_SIZES(UNARY, exp);
IN_THREE_SIZES(UNARY, exp2);
IN_THREE_SIZES(UNARY, expm1);
IN_THREE_SIZES(UNARY, fabs);
IN_THREE_SIZES(UNARY, floor);
IN_THREE_SIZES(UNARY, lgamma);
IN_THREE_SIZES(UNARY, log);
IN_THREE_SIZES(UNARY, log10);
IN_THREE_SIZES(UNARY, log1p);
IN_THREE_SIZES(UNARY, log2);
IN_THREE_SIZES(UNARY, logb);
IN_THREE_SIZES(UNARY, nearbyint);
IN_THREE_SIZES(UNARY, rint);
IN_THREE_SIZES(UNARY, round);
IN_THREE_SIZES(UNARY, sin);
IN_THREE_SIZES(UNARY, sinh);
IN_THREE_SIZES(UNARY, sqrt);
IN_THREE_SIZES(UNARY, tan);
IN_THREE_SIZES(UNARY, tanh);
IN_THREE_SIZES(UNARY, tgamma);
IN_THREE_SIZES(UNARY, trunc);
IN_THREE_SIZES(BINARY, atan2);
IN_THREE_SIZES(BINARY, copysign);
IN_THREE_SIZES(BINARY, fdim);
IN_THREE_SIZES(BINARY, fmax);
IN_THREE_SIZES(BINARY, fmin);
IN_THREE_SIZES(BINARY, fmod);
IN_THREE_SIZES(BINARY, hypot);
IN_THREE_SIZES(BINARY, nextafter);
IN_THREE_SIZES(BINARY, pow);
IN_THREE_SIZES(BINARY, remainder);
IN_THREE_SIZES(TERNARY, fma);
IN_THREE_SIZES(SCALING, ldexp);
IN_THREE_SIZES(SCALING, scalbn);
IN_THREE_SIZES(WITH_EXPONENT, frexp);
IN_THREE_SIZES(WITH_WHOLE_PART, modf);
IN_THREE_SIZES(WITH_QUOTIENT, remquo);
IN_THREE_SIZES(EXPONENT, ilogb);
IN_THREE_SIZES(QUIET_NAN, nan);
IN_THREE_SIZES(ROUND_TO_LONG, lround);
IN_THREE_SIZES(ROUND_TO_LONG_LONG, llround);
IN_THREE_SIZES(RINT_TO_LONG, lrint);
IN_THREE_SIZES(RINT_TO_LONG_LONG, llrint);
IN_THREE_SIZES(COMPLEX_TO_REAL, cabs);
IN_THREE_SIZES(COMPLEX_TO_REAL, carg);
IN_THREE_SIZES(COMPLEX_TO_REAL, cimag);
IN_THREE_SIZES(COMPLEX_TO_REAL, creal);
IN_THREE_SIZES(COMPLEX_UNARY, cacos);
IN_THREE_SIZES(COMPLEX_UNARY, cacosh);
IN_THREE_SIZES(COMPLEX_UNARY, casin);
IN_THREE_SIZES(COMPLEX_UNARY, casinh);
IN_THREE_SIZES(COMPLEX_UNARY, catan);
IN_THREE_SIZES(COMPLEX_UNARY, catanh);
IN_THREE_SIZES(COMPLEX_UNARY, ccos);
IN_THREE_SIZES(COMPLEX_UNARY, ccosh);
IN_THREE_SIZES(COMPLEX_UNARY, cexp);
IN_THREE_SIZES(COMPLEX_UNARY, clog);
IN_THREE_SIZES(COMPLEX_LOG10, clog10);
IN_THREE_SIZES(COMPLEX_UNARY, conj);
IN_THREE_SIZES(COMPLEX_UNARY, cproj);
IN_THREE_SIZES(COMPLEX_UNARY, csin);
IN_THREE_SIZES(COMPLEX_UNARY, csinh);
IN_THREE_SIZES(COMPLEX_UNARY, csqrt);
IN_THREE_SIZES(COMPLEX_UNARY, ctan);
IN_THREE_SIZES(COMPLEX_UNARY, ctanh);
IN_THREE_SIZES(COMPLEX_BINARY, cpow);
SCALING(scalbln, scalbn, double);
SCALING(scalblnf, scalbnf, float);
SCALING(scalblnl, scalbn, double);
BINARY(nexttoward, nextafter, double);
BINARY(nexttowardl, nextafter, double);
CRT_EXPORT(nexttowardf, next_float_toward);

// Microsoft's own names.
BINARY(_hypot, hypot, double);
BINARY(_hypotf, hypotf, float);
BINARY(_copysign, copysign, double);
BINARY(_copysignf, copysignf, float);
BINARY(_nextafter, nextafter, double);
BINARY(_nextafterf, nextafterf, float);
UNARY(_logb, logb, double);
UNARY(_logbf, logbf, float);
SCALING(_scalb, scalbn, double);
SCALING(_scalbf, scalbnf, float);
UNARY(_j0, j0, double);
UNARY(_j1, j1, double);
UNARY(_y0, y0, double);
UNARY(_y1, y1, double);
CRT_EXPORT(_jn, checked<"jn", double, int, double>);
CRT_EXPORT(_yn, checked<"yn", double, int, double>);
COMPLEX_TO_REAL(_cabs, cabs, double);
CRT_EXPORT(_chgsign, negated<double>);
CRT_EXPORT(_chgsignf, negated<float>);
CRT_EXPORT(_isnan, is_nan<double>);
CRT_EXPORT(_isnanf, is_nan<float>);
CRT_EXPORT(_finite, is_finite<double>);
CRT_EXPORT(_finitef, is_finite<float>);
CRT_EXPORT(_fpclass, detailed_class<double>);
CRT_EXPORT(_fpclassf, detailed_class<float>);

// What the UCRT's headers turn fpclassify, signbit, isgreater and complex arithmetic into.
#define HEADER_HELPERS(prefix, complex_prefix, Float) \
  CRT_EXPORT(prefix##class, classify<Float>);         \
  CRT_EXPORT(prefix##test, classify_at<Float>);       \
  CRT_EXPORT(prefix##sign, sign_bit<Float>);          \
  CRT_EXPORT(prefix##pcomp, compare_floats<Float>);   \
  CRT_EXPORT(complex_prefix##build, build<Float>);    \
  CRT_EXPORT(complex_prefix##mulcc, multiply<Float>); \
  CRT_EXPORT(complex_prefix##mulcr, scale<Float>)

HEADER_HELPERS(_d, _C, double);
HEADER_HELPERS(_fd, _FC, float);
HEADER_HELPERS(_ld, _LC, double);

constexpr double infinity = HUGE_VAL;
WIN32_EXPORT_DATA(msvcrt, _HUGE, &infinity);
WIN32_EXPORT(crt, void, __setusermatherr, (MathErrorHandler handler)) { math_error_handler = handler; }

}  // namespace dlgraft::win32::crt
