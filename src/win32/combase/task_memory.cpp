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
