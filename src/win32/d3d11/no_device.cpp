// There are no graphics adapters.
#include "win32/answers.h"
#include "win32/hresult.h"

namespace dlgraft::win32 {

WIN32_EXPORT_AS(d3d11, D3D11CreateDevice, clearing<7, void*, answers<DXGI_ERROR_UNSUPPORTED>>);

}  // namespace dlgraft::win32
