// Finding a DLL's file.
#pragma once

#include "link/search.h"

namespace dlgraft::link {

// Seeks `name`, in any letter case, in the options' folders, beside `requester` and those above it, and on
// LD_LIBRARY_PATH. An absolute path is taken as it is. A file for another CPU is passed over. The errors are as those
// of Search::find().
Result<Found> find_dll(std::string_view name, const Requester* requester, const SearchSettings& settings);

}  // namespace dlgraft::link
