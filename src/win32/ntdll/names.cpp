#include "win32/ntdll/names.h"

#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32::nt {

std::optional<std::string> path_named(HANDLE folder, std::u16string_view name) {
  std::string path = to_utf8(name);
  // Nothing is tidied here, so no name can climb out of its folder.
  if (path.find_first_of({"/\0", 2}) != std::string::npos) return failure(ERROR_INVALID_NAME);
  for (std::string_view rest = path; !rest.empty();) {
    if (const std::string_view part = take_field(rest, "\\"); part == "." || part == "..") {
      return failure(ERROR_INVALID_NAME);
    }
  }
  if (folder == nullptr) {
    if (path.starts_with(R"(\??\)")) return path.replace(1, 1, "\\");
    return failure(path.starts_with('\\') ? ERROR_PATH_NOT_FOUND : STATUS_OBJECT_PATH_SYNTAX_BAD);
  }
  if (path.starts_with('\\')) return failure(ERROR_INVALID_PARAMETER);
  const auto file = object_of<FileObject>(folder);
  const auto start = file ? file->current_path() : std::nullopt;
  if (!start) return std::nullopt;
  return concat(R"(\\?\)", windows_path(*start), path.empty() || *start == "/" ? "" : "\\", path);
}

}  // namespace dlgraft::win32::nt
