// The results of COM, and of the functions that follow its custom.
#pragma once

#include "win32/types.h"

namespace dlgraft::win32 {

constexpr HRESULT hresult(uint32_t bits) { return static_cast<HRESULT>(bits); }
constexpr HRESULT hresult_of_error(DWORD error) { return hresult(0x80070000 | error); }

inline constexpr HRESULT S_OK = 0, S_FALSE = 1, E_POINTER = hresult(0x80004003), E_FAIL = hresult(0x80004005),
                         DXGI_ERROR_UNSUPPORTED = hresult(0x887a0004),
                         E_OUTOFMEMORY = hresult_of_error(ERROR_OUTOFMEMORY),
                         E_INVALIDARG = hresult_of_error(ERROR_INVALID_PARAMETER);

}  // namespace dlgraft::win32
