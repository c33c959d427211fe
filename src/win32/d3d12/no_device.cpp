// There are no graphics adapters.
#include "win32/answers.h"
#include "win32/hresult.h"

namespace dlgraft::win32 {

WIN32_EXPORT_AS(d3d12, D3D12CreateDevice, clearing<3, void*, answers<DXGI_ERROR_UNSUPPORTED>>);

}  // namespace dlgraft::win32
