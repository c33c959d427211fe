// The Bessel functions in long double, which musl lacks and libgfortran imports. Near a zero of the function, the error
// is small beside its swing and not beside its value.
#include <math.h>

#include <algorithm>
#include <limits>

#include "bridge/common.h"

namespace dlgraft::bridge::from_glibc {
namespace {

using Real = long double;
constexpr Real pi = 3.14159265358979323846264338327950288L;
constexpr Real euler_gamma = 0.57721566490153286060651209008240243L;
// From here on the asymptotic series reaches the last bit, and below the other the first term of the power series does.
constexpr Real large_argument = 45;
constexpr Real tiny_argument = 0x1p-64L;

struct Bessel {
  Real j[2];  // of orders 0 and 1
  Real y[2];
  Real wanted_j = 0;
};

// log(x / 2) + Euler's constant. On aarch64 musl's logl and powl have only a double's precision.
Real neumann_logarithm(Real x) {
  constexpr Real log_of_two = 0.693147180559945309417232121458176568L;
  if (x == 0) return -std::numeric_limits<Real>::infinity();
  int exponent = 0;
  const Real fraction = frexpl(x, &exponent);
  const Real ratio = (fraction - 1) / (fraction + 1);
  Real series = 0;
  for (int odd = 79; odd > 0; odd -= 2) series = series * ratio * ratio + Real{2} / odd;
  return series * ratio + (exponent - 1) * log_of_two + euler_gamma;
}

Real first_term(int64_t order, Real x) {
  Real term = 1;
  for (int64_t k = 1; k <= order && term != 0; ++k) term *= x / (2 * k);
  return term;
}

// Hankel's expansions.
Bessel bessel_of_large(Real x) {
  const Real scale = 1 / (sqrtl(pi) * sqrtl(x));
  const Real sum = sinl(x) + cosl(x);
  const Real difference = sinl(x) - cosl(x);
  Bessel values{};
  for (const int order : {0, 1}) {
    Real series[2] = {1, 0};
    Real term = 1;
    for (int k = 1; k < 2 * large_argument; ++k) {
      term *= (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
      series[k % 2] += k % 4 < 2 ? term : -term;
    }
    const Real cosine = order == 0 ? sum : difference;
    const Real sine = order == 0 ? difference : -sum;
    values.j[order] = scale * (series[0] * cosine - series[1] * sine);
    values.y[order] = scale * (series[0] * sine + series[1] * cosine);
  }
  return values;
}

// Miller's recurrence downwards for J, and Neumann's series over its terms for Y.
Bessel bessel_by_recurrence(int64_t order, Real x) {
  const Real highest = std::max<Real>(order, x);
  Real above = 0;
  Real here = 1;
  Real norm = 0;
  Real sums[2] = {};
  Real wanted = 0;
  for (auto k = static_cast<int64_t>(highest + 30 + sqrtl(200 * highest)); k > 0; --k) {
    const Real below = 2 * k / x * here - above;
    const Real weight = (k % 4 == 0 ? 2 : -2) / static_cast<Real>(k);
    if (k % 2 == 0) norm += 2 * here, sums[0] += weight * here, sums[1] += weight * (below - above) / 2;
    if (k == order) wanted = here;
    above = std::exchange(here, below);
    if (fabsl(here) < 0x1p8000L) continue;
    for (Real* value : {&above, &here, &norm, &sums[0], &sums[1], &wanted}) *value *= 0x1p-8000L;
  }
  norm += here;
  const Real j0 = here / norm;
  const Real j1 = above / norm;
  const Real logarithm = neumann_logarithm(x);
  return {{j0, j1},
          {2 / pi * (logarithm * j0 - 2 * sums[0] / norm), 2 / pi * (logarithm * j1 - j0 / x + 2 * sums[1] / norm)},
          order == 0 ? j0 : wanted / norm};
}

Real recur_upwards(int64_t order, Real x, const Real first[2]) {
  Real below = first[0];
  Real here = first[order != 0];
  for (int64_t k = 1; k < order && !__builtin_isinf(here); ++k) below = std::exchange(here, 2 * k / x * here - below);
  return here;
}

Real first_kind(int64_t order, Real x) {
  if (__builtin_isnan(x) || __builtin_isinf(x)) return __builtin_isnan(x) ? x : 0;
  if (x < tiny_argument) return first_term(order, x);
  if (x >= large_argument && order < x) return recur_upwards(order, x, bessel_of_large(x).j);
  return bessel_by_recurrence(order, x).wanted_j;
}

Real second_kind(int64_t order, Real x) {
  if (x < 0) return failing(EDOM, std::numeric_limits<Real>::quiet_NaN());
  if (__builtin_isnan(x) || __builtin_isinf(x)) return __builtin_isnan(x) ? x : 0;
  const Bessel values = x < tiny_argument    ? Bessel{{}, {2 / pi * neumann_logarithm(x), -2 / pi / fabsl(x)}}
                        : x < large_argument ? bessel_by_recurrence(0, x)
                                             : bessel_of_large(x);
  const Real result = recur_upwards(order, x, values.y);
  return __builtin_isinf(result) ? failing(ERANGE, result) : result;
}

}  // namespace

BRIDGED(long double, jnl, (int order, long double x)) {
  const Real value = first_kind(std::abs(int64_t{order}), fabsl(x));
  return order % 2 != 0 && (order < 0) != (__builtin_signbit(x) != 0) ? -value : value;
}
BRIDGED(long double, ynl, (int order, long double x)) {
  const Real value = second_kind(std::abs(int64_t{order}), x);
  return order % 2 != 0 && order < 0 ? -value : value;
}
BRIDGED(long double, j0l, (long double x)) { return bridged_jnl(0, x); }
BRIDGED(long double, j1l, (long double x)) { return bridged_jnl(1, x); }
BRIDGED(long double, y0l, (long double x)) { return bridged_ynl(0, x); }
BRIDGED(long double, y1l, (long double x)) { return bridged_ynl(1, x); }

}  // namespace dlgraft::bridge::from_glibc
