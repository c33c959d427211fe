#pragma once

#include "base/result.h"

namespace dlgraft::os {

// "`action`: No such file or directory", with the status that fits `error_number`.
[[gnu::cold]] Error system_error(int error_number, std::string_view action);

}  // namespace dlgraft::os
