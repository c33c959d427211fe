// Far above real use. An image beyond one is refused before anything is spent on it.
#pragma once

#include <cstdint>

namespace dlgraft::elf {

inline constexpr uint64_t max_mapped_size = uint64_t{64} << 30;
inline constexpr uint64_t max_alignment = uint64_t{1} << 30;
inline constexpr uint64_t max_tls_size = uint64_t{1} << 30;
inline constexpr uint32_t max_program_headers = 1024;
inline constexpr uint32_t max_dependencies = 16384;
inline constexpr uint32_t max_optional_filtees = 64;  // each may cost a whole search, and the load goes on
inline constexpr uint32_t max_library_name_length = 4096;
inline constexpr uint32_t max_run_path_folders = 4096;
inline constexpr uint32_t max_run_path_length = 1 << 20;
inline constexpr uint32_t max_file_repeats = 4;  // how many times the file's size its segments may take from it
inline constexpr uint32_t max_versions = 32767;

}  // namespace dlgraft::elf
