// COM's allocator, which is the process heap, and the Windows Runtime's strings.
#include <new>

#include "win32/export.h"
#include "win32/hresult.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

// An HSTRING points at one. The empty string is null.
struct RuntimeString {
  const WCHAR* text;
  UINT length;
  bool is_owned;
};

}  // namespace

WIN32_EXPORT(combase, void*, CoTaskMemAlloc, (SIZE_T size)) { return heap_allocate(process_heap(), 0, size); }
WIN32_EXPORT(combase, void, CoTaskMemFree, (void* block)) { heap_free(process_heap(), 0, block); }

WIN32_EXPORT(combase, void*, CoTaskMemRealloc, (void* block, SIZE_T size)) {
  if (block == nullptr) return api_CoTaskMemAlloc(size);
  if (size != 0) return heap_resize(process_heap(), 0, block, size);
  api_CoTaskMemFree(block);
  return nullptr;
}

namespace {

// IMalloc. There is one, which lasts for good.
struct TaskAllocator {
  static HRESULT query_interface(void* self, const DWORD* id, void** out) {
    constexpr DWORD unknown = 0, allocator = 2;
    const bool is_known =
        (id[0] == unknown || id[0] == allocator) && id[1] == 0 && id[2] == 0xc0 && id[3] == 0x46000000;
    *out = is_known ? self : nullptr;
    return is_known ? S_OK : hresult(0x80004002);
  }
  static ULONG count(void*) { return 1; }
  static void* allocate(void*, SIZE_T size) { return api_CoTaskMemAlloc(size); }
  static void* resize(void*, void* block, SIZE_T size) { return api_CoTaskMemRealloc(block, size); }
  static void release(void*, void* block) { api_CoTaskMemFree(block); }
  static SIZE_T size_of(void*, void* block) {
    return block != nullptr ? heap_block_size(process_heap(), 0, block) : SIZE_MAX;
  }
  static int did_allocate(void*) { return -1; }  // it cannot tell
  static void minimise(void*) {}

  template <auto... methods>
  static const void* const* table() {
    static const void* const slots[] = {reinterpret_cast<const void*>(callable_from_dll<methods>())...};
    return slots;
  }
  const void* const* methods =
      table<query_interface, count, count, allocate, resize, release, size_of, did_allocate, minimise>();
};

}  // namespace

WIN32_EXPORT(combase, HRESULT, CoGetMalloc, (DWORD context, const TaskAllocator** out)) {
  static const TaskAllocator allocator;
  *out = context == 1 ? &allocator : nullptr;
  return context == 1 ? S_OK : E_INVALIDARG;
}

WIN32_EXPORT(combase, HRESULT, WindowsCreateStringReference,
             (const WCHAR* text, UINT length, void* header, RuntimeString** string)) {
  if (string == nullptr || header == nullptr || (text != nullptr && text[length] != 0)) return E_INVALIDARG;
  if (text == nullptr && length != 0) return E_POINTER;
  *string = length != 0 ? new (header) RuntimeString{text, length, false} : nullptr;
  return S_OK;
}

WIN32_EXPORT(combase, HRESULT, WindowsCreateString, (const WCHAR* text, UINT length, RuntimeString** string)) {
  if (string == nullptr) return E_INVALIDARG;
  *string = nullptr;
  if (length == 0) return S_OK;
  if (text == nullptr) return E_POINTER;
  auto* block =
      static_cast<RuntimeString*>(allocate_local(sizeof(RuntimeString) + (size_t{length} + 1) * sizeof(WCHAR), true));
  if (block == nullptr) return E_OUTOFMEMORY;
  const void* copy = std::memcpy(block + 1, text, length * sizeof(WCHAR));
  *string = new (block) RuntimeString{static_cast<const WCHAR*>(copy), length, true};
  return S_OK;
}

WIN32_EXPORT(combase, HRESULT, WindowsDeleteString, (RuntimeString * string)) {
  if (string != nullptr && string->is_owned) api_CoTaskMemFree(string);
  return S_OK;
}

WIN32_EXPORT(combase, const WCHAR*, WindowsGetStringRawBuffer, (const RuntimeString* string, UINT* length)) {
  store_if_wanted(length, string != nullptr ? string->length : 0);
  return string != nullptr ? string->text : u"";
}

}  // namespace dlgraft::win32
