// Finding a DLL's file, and reading its headers.
#pragma once

#include "link/search.h"
#include "pe/headers.h"

namespace dlgraft::link {

// Seeks `name`, in any letter case, in the options' folders, beside `requester` and those above it, and on
// LD_LIBRARY_PATH. A file for another CPU is passed over. The errors are as those of Search::find().
Result<Found> find_dll(std::string_view name, const Requester* requester, const SearchSettings& settings);

// With `wanted`, the image must be for that CPU.
Result<pe::Headers> read_pe_headers(const Source& source, const arch::Architecture* wanted);

}  // namespace dlgraft::link
