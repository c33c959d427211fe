// Heaps, pages and views of files, in ntdll's forms.
#include "base/units.h"
#include "win32/kernel32/file_mapping.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/virtual_memory.h"
#include "win32/ntdll/names.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32::nt {
namespace {

// Runs `work`, which gives an address in the first page that it has dealt with. The caller learns which whole pages
// those were.
NTSTATUS on_pages(HANDLE process, void** address, SIZE_T* size, FunctionRef<void*()> work) {
  return status_after([&] {
    const Address first = address_of(is_this_process(process) ? work() : nullptr);
    if (first == Address()) return false;
    const Address end = align_up((*address != nullptr ? address_of(*address) : first) + *size, os::page_size());
    *address = pointer_to(align_down(first, os::page_size()));
    *size = end - address_of(*address);
    return true;
  });
}

}  // namespace

WIN32_EXPORT_AS(kernel32, RtlAllocateHeap, heap_allocate);
WIN32_EXPORT_AS(kernel32, RtlReAllocateHeap, heap_resize);
WIN32_EXPORT_AS(kernel32, RtlFreeHeap, heap_free);
WIN32_EXPORT_AS(kernel32, RtlSizeHeap, heap_block_size);

WIN32_EXPORT(kernel32, void, RtlMoveMemory, (void* to, const void* from, SIZE_T size)) { std::memmove(to, from, size); }
WIN32_EXPORT_AS(kernel32, RtlCopyMemory, api_RtlMoveMemory);
WIN32_EXPORT(kernel32, void, RtlFillMemory, (void* to, SIZE_T size, BYTE value)) { std::memset(to, value, size); }
WIN32_EXPORT(kernel32, void, RtlZeroMemory, (void* to, SIZE_T size)) { std::memset(to, 0, size); }

WIN32_EXPORT(kernel32, NTSTATUS, NtAllocateVirtualMemory,
             (HANDLE process, void** address, ULONG_PTR zero_bits, SIZE_T* size, ULONG type, ULONG protection)) {
  if (zero_bits != 0 && *address == nullptr) return status_of_error(ERROR_NOT_SUPPORTED);
  return on_pages(process, address, size, [&] { return allocate_pages(*address, *size, type, protection); });
}

// A size of zero stands for the whole allocation.
WIN32_EXPORT(kernel32, NTSTATUS, NtFreeVirtualMemory, (HANDLE process, void** address, SIZE_T* size, ULONG type)) {
  constexpr ULONG release = 0x8000;
  return on_pages(process, address, size, [&]() -> void* {
    const size_t whole = size_of_allocation_at(*address);
    const bool releases_whole = type == release && align_up(*size, os::page_size()) == whole;
    if (!free_pages(*address, releases_whole ? 0 : *size, type)) return nullptr;
    if (*size == 0) *size = whole;
    return *address;
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtProtectVirtualMemory,
             (HANDLE process, void** address, SIZE_T* size, ULONG protection, ULONG* previous)) {
  return on_pages(process, address, size,
                  [&] { return protect_pages(*address, *size, protection, previous) ? *address : nullptr; });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtQueryVirtualMemory,
             (HANDLE process, const void* address, DWORD kind, void* buffer, SIZE_T size, SIZE_T* used)) {
  if (kind != 0) return STATUS_INVALID_INFO_CLASS;
  return status_after([&] {
    const SIZE_T filled = is_this_process(process) ? query_pages(address, buffer, size) : 0;
    store_if_wanted(used, filled);
    return filled != 0;
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtCreateSection,
             (HANDLE * handle, DWORD /*access*/, const ObjectAttributes* object, const uint64_t* size, ULONG protection,
              ULONG flags, HANDLE file)) {
  if (object != nullptr && object->name != nullptr) return status_of_error(ERROR_NOT_SUPPORTED);
  return status_after([&] {
    *handle = create_file_mapping(file, protection | flags, size != nullptr ? *size : 0, "");
    return *handle != nullptr;
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtMapViewOfSection,
             (HANDLE section, HANDLE process, void** address, ULONG_PTR zero_bits, SIZE_T /*committed*/,
              const uint64_t* offset, SIZE_T* size, DWORD /*inheritance*/, ULONG /*type*/, ULONG protection)) {
  if (zero_bits != 0 && *address == nullptr) return status_of_error(ERROR_NOT_SUPPORTED);
  return on_pages(process, address, size, [&] {
    void* view = map_view(section, protection, offset != nullptr ? *offset : 0, *size, *address);
    if (view != nullptr) *size = size_of_allocation_at(view);
    return view;
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtUnmapViewOfSection, (HANDLE process, const void* address)) {
  constexpr NTSTATUS STATUS_NOT_MAPPED_VIEW = 0xc0000019;
  return status_after(
      [&] { return is_this_process(process) && (unmap_view(address) || failure(STATUS_NOT_MAPPED_VIEW, false)); });
}

}  // namespace dlgraft::win32::nt
