// The ranges of address space that DLLs have asked for, by VirtualAlloc or as views of files.
#pragma once

#include <optional>

#include "os/memory.h"
#include "win32/types.h"

namespace dlgraft::win32 {

inline constexpr size_t allocation_granularity = 0x10000;

inline constexpr DWORD PAGE_NOACCESS = 0x1, PAGE_READONLY = 0x2, PAGE_READWRITE = 0x4, PAGE_WRITECOPY = 0x8,
                       PAGE_EXECUTE = 0x10, PAGE_EXECUTE_READ = 0x20, PAGE_EXECUTE_READWRITE = 0x40,
                       PAGE_EXECUTE_WRITECOPY = 0x80;

// Nothing, with the last error set, unless it is one of the above. Guard pages are not supported.
std::optional<os::Protection> host_protection(DWORD protection);

// Pages without access, at `wanted` unless that is null. Nothing, with the last error set, on failure.
std::optional<os::Mapping> reserve_addresses(const void* wanted, size_t size);

// Takes over a view that is mapped with `protection`, the most that it may ever have.
void* add_view(os::Mapping view, DWORD protection);

// VirtualAlloc, VirtualFree, VirtualProtect, VirtualQuery and UnmapViewOfFile.
void* allocate_pages(void* address, SIZE_T size, DWORD type, DWORD protection);
BOOL free_pages(void* address, SIZE_T size, DWORD type);
BOOL protect_pages(void* address, SIZE_T size, DWORD protection, DWORD* previous);
SIZE_T query_pages(const void* address, void* information, SIZE_T size);
BOOL unmap_view(const void* address);
// Zero if no DLL has asked for that address.
size_t size_of_allocation_at(const void* address);

}  // namespace dlgraft::win32
