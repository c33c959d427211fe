// There are no graphics adapters.
#include "win32/answers.h"
#include "win32/hresult.h"

namespace dlgraft::win32 {

WIN32_EXPORT_AS(dxgi, CreateDXGIFactory, clearing<1, void*, answers<DXGI_ERROR_UNSUPPORTED>>);
WIN32_EXPORT_AS(dxgi, CreateDXGIFactory1, clearing<1, void*, answers<DXGI_ERROR_UNSUPPORTED>>);
WIN32_EXPORT_AS(dxgi, CreateDXGIFactory2, clearing<2, void*, answers<DXGI_ERROR_UNSUPPORTED>>);

}  // namespace dlgraft::win32
