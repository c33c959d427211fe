// The shell's shortcuts to the registry, which is empty.
#include "win32/answers.h"

namespace dlgraft::win32 {

WIN32_EXPORT_BOTH_AS(shlwapi, SHDeleteKey, answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(shlwapi, SHDeleteValue, answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(shlwapi, SHGetValue, answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(shlwapi, SHQueryValueEx, answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(shlwapi, SHRegGetValue, answers<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(shlwapi, SHSetValue, answers<ERROR_ACCESS_DENIED>);

}  // namespace dlgraft::win32
