// With no C library for ELF plugins, there is nothing to bridge them to.
#include "bridge/table.h"

namespace dlgraft::bridge::table {

const Row rows[1] = {};
const uint32_t row_count = 0;
const char text[] = "";
const int32_t definitions[1] = {};
const uint64_t digest = 0;

}  // namespace dlgraft::bridge::table
