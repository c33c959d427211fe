// Bounds on the work that a file can demand. Real DLLs stay far below them.
#pragma once

#include <cstddef>

namespace dlgraft::pe {

inline constexpr size_t max_image_size = size_t{1} << 31;
inline constexpr size_t max_headers_size = size_t{1} << 16;
inline constexpr size_t max_file_repeats = 4;  // how many times the file's size its sections may take from it
inline constexpr size_t max_imported_dlls = 1024;
inline constexpr size_t max_imports = size_t{1} << 17;
inline constexpr size_t max_import_text = size_t{1} << 25;  // the name of each import and of its DLL, in all
inline constexpr size_t max_exports = size_t{1} << 16;      // an ordinal has 16 bits
inline constexpr size_t max_name_length = 4096;
inline constexpr size_t max_forwarder_chain = 32;
inline constexpr size_t max_tls_size = size_t{1} << 28;
inline constexpr size_t max_tls_callbacks = 1024;

}  // namespace dlgraft::pe
