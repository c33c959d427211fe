#pragma once

namespace dlgraft::bridge::from_glibc {

// Such as "ENOENT". Null if the number has none.
const char* name_of_error(int error_number);

}  // namespace dlgraft::bridge::from_glibc
