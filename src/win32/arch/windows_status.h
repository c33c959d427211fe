#pragma once

#include "windows/status.h"

namespace dlgraft::arch {
namespace status = dlgraft::windows::status;
}
