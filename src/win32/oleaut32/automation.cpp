// BSTRs, and variants that hold one, a number or an interface.
#include "win32/answers.h"
#include "win32/hresult.h"
#include "win32/kernel32/heap.h"

namespace dlgraft::win32 {
namespace {

// A BSTR points past this.
struct BstrHeader {
  DWORD padding, size;
};

BstrHeader* header_of_bstr(WCHAR* text) { return reinterpret_cast<BstrHeader*>(text) - 1; }

WCHAR* make_bstr(const void* bytes, uint64_t size) {
  if (size > INT32_MAX) return nullptr;
  auto* header = static_cast<BstrHeader*>(allocate_local(sizeof(BstrHeader) + size + 1 + sizeof(WCHAR), true));
  if (header == nullptr) return nullptr;
  header->size = static_cast<DWORD>(size);
  if (bytes != nullptr) std::memcpy(header + 1, bytes, size);
  return reinterpret_cast<WCHAR*>(header + 1);
}

struct ComObject {
  using Method = ULONG WINAPI(ComObject*);
  struct Methods {
    Method *query_interface, *add_reference, *release;
  } * methods;
};

struct Variant {
  WORD type;
  void* value;
};

}  // namespace

WIN32_EXPORT(oleaut32, WCHAR*, SysAllocStringByteLen, (const char* bytes, UINT size)) { return make_bstr(bytes, size); }

WIN32_EXPORT(oleaut32, WCHAR*, SysAllocStringLen, (const WCHAR* text, UINT length)) {
  return make_bstr(text, length * sizeof(WCHAR));
}

WIN32_EXPORT(oleaut32, WCHAR*, SysAllocString, (const WCHAR* text)) {
  return text != nullptr ? make_bstr(text, std::u16string_view(text).size() * sizeof(WCHAR)) : nullptr;
}

WIN32_EXPORT(oleaut32, void, SysFreeString, (WCHAR * text)) {
  if (text != nullptr) heap_free(process_heap(), 0, header_of_bstr(text));
}

WIN32_EXPORT(oleaut32, UINT, SysStringByteLen, (WCHAR * text)) {
  return text != nullptr ? header_of_bstr(text)->size : 0;
}
WIN32_EXPORT(oleaut32, UINT, SysStringLen, (WCHAR * text)) { return api_SysStringByteLen(text) / 2; }

WIN32_EXPORT(oleaut32, void, VariantInit, (Variant * variant)) { variant->type = 0; }

// No function here makes an array or a record, so none can be freed.
WIN32_EXPORT(oleaut32, HRESULT, VariantClear, (Variant * variant)) {
  constexpr WORD VT_BSTR = 8, VT_DISPATCH = 9, VT_UNKNOWN = 13, VT_UINT = 23, VT_BYREF = 0x4000;
  constexpr HRESULT DISP_E_BADVARTYPE = hresult(0x80020008);
  if (variant == nullptr) return E_INVALIDARG;
  if (variant->type > VT_UINT && !(variant->type & VT_BYREF)) return DISP_E_BADVARTYPE;
  const WORD type = std::exchange(variant->type, 0);
  if (type == VT_BSTR) api_SysFreeString(static_cast<WCHAR*>(variant->value));
  if ((type == VT_DISPATCH || type == VT_UNKNOWN) && variant->value != nullptr) {
    auto* object = static_cast<ComObject*>(variant->value);
    call_dll(object->methods->release, object);
  }
  return S_OK;
}

WIN32_EXPORT_AS(oleaut32, GetErrorInfo, clearing<1, void*, answers<S_FALSE>>);

}  // namespace dlgraft::win32
