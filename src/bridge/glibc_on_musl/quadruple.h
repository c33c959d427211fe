#pragma once

#include <cstdint>

namespace dlgraft::bridge::from_glibc {

// The bits of a _Float128. It is passed in the same register, on both CPUs.
using Quadruple [[gnu::vector_size(16)]] = uint64_t;

}  // namespace dlgraft::bridge::from_glibc
