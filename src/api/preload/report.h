// The lines of `dlgraft run --report`, one for each load.
#pragma once

#include <string_view>

namespace dlgraft::preload {

// `style` is the value of report_variable. No other thread may be running yet.
[[gnu::cold]] void start_report(std::string_view style);

}  // namespace dlgraft::preload
