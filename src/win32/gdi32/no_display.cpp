// There is no display or printer, and so no device context.
#include "win32/answers.h"

namespace dlgraft::win32 {

WIN32_EXPORT_BOTH_AS(gdi32, CreateDC, answers<0>);
WIN32_EXPORT_AS(gdi32, CreateCompatibleDC, answers<0>);
WIN32_EXPORT_AS(gdi32, GetDeviceCaps, answers<0>);
WIN32_EXPORT_AS(gdi32, DeleteDC, answers<0>);
WIN32_EXPORT_AS(gdi32, DeleteObject, answers<0>);
WIN32_EXPORT_AS(gdi32, SelectObject, answers<0>);

}  // namespace dlgraft::win32
