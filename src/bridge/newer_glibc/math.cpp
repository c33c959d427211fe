// Functions of libm that got a new version when they lost their SVID wrapper. The older one gives the same results.
#include "bridge/rows.h"

#define BRIDGE_UNWRAPPED(version, name) BRIDGE_ALIAS_SINCE(version, name, name)
BRIDGE_UNWRAPPED(2.38, fmod)
BRIDGE_UNWRAPPED(2.38, fmodf)
BRIDGE_UNWRAPPED(2.39, exp10)
BRIDGE_UNWRAPPED(2.43, acosf)
BRIDGE_UNWRAPPED(2.43, acoshf)
BRIDGE_UNWRAPPED(2.43, asinf)
BRIDGE_UNWRAPPED(2.43, atan2f)
BRIDGE_UNWRAPPED(2.43, atanhf)
BRIDGE_UNWRAPPED(2.43, coshf)
BRIDGE_UNWRAPPED(2.43, j0f)
BRIDGE_UNWRAPPED(2.43, j1f)
BRIDGE_UNWRAPPED(2.43, jnf)
BRIDGE_UNWRAPPED(2.43, lgammaf)
BRIDGE_UNWRAPPED(2.43, lgammaf_r)
BRIDGE_UNWRAPPED(2.43, log10f)
BRIDGE_UNWRAPPED(2.43, remainder)
BRIDGE_UNWRAPPED(2.43, remainderf)
BRIDGE_UNWRAPPED(2.43, sinhf)
BRIDGE_UNWRAPPED(2.43, sqrtf)
BRIDGE_UNWRAPPED(2.43, tgammaf)
BRIDGE_UNWRAPPED(2.43, y0f)
BRIDGE_UNWRAPPED(2.43, y1f)
BRIDGE_UNWRAPPED(2.43, ynf)

BRIDGE_ALIAS_SINCE(2.40, logp1, log1p)
BRIDGE_ALIAS_SINCE(2.40, logp1f, log1pf)
BRIDGE_ALIAS_SINCE(2.40, logp1l, log1pl)

#define IN_THREE_WIDTHS(name) name, name##f, name##l
LEFT_OUT("no formula over the host's functions would be as exact", IN_THREE_WIDTHS(log2p1), IN_THREE_WIDTHS(log10p1),
         IN_THREE_WIDTHS(exp2m1), IN_THREE_WIDTHS(exp10m1), IN_THREE_WIDTHS(sinpi), IN_THREE_WIDTHS(cospi),
         IN_THREE_WIDTHS(tanpi), IN_THREE_WIDTHS(asinpi), IN_THREE_WIDTHS(acospi), IN_THREE_WIDTHS(atanpi),
         IN_THREE_WIDTHS(atan2pi), IN_THREE_WIDTHS(rsqrt), IN_THREE_WIDTHS(pown), IN_THREE_WIDTHS(powr),
         IN_THREE_WIDTHS(rootn), IN_THREE_WIDTHS(compoundn))
