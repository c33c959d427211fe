// Mappings of files, and of memory that has no file. Once mapped, a view belongs to virtual_memory.cpp.
#pragma once

#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32 {

// CreateFileMapping.
HANDLE create_file_mapping(HANDLE file, DWORD flags, uint64_t size, std::string_view name);
// MapViewOfFileEx, but with a PAGE_ value.
void* map_view(HANDLE mapping, DWORD protection, uint64_t offset, size_t size, const void* wanted);

}  // namespace dlgraft::win32
