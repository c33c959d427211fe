#include "cli/installed.h"

#include "api/preload/environment.h"
#include "cli/options.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::cli {

Result<std::string> installed_file(std::string_view relative) {
  const std::string command(os::executable_path().value_or("bin/dlgraft"));
  std::string path = join_path(directory_of(directory_of(command)), relative);
  if (!os::file_info(path.c_str())) {
    return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{path}, " is missing; `make install` puts it there");
  }
  return path;
}

Result<std::string> preloadable_file(std::string_view relative) {
  DLGRAFT_TRY_ASSIGN(std::string library, installed_file(relative));
  if (library.find_first_of(": ") == std::string::npos) return library;
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library},
              ": LD_PRELOAD cannot hold a path with a space or a colon; install dlgraft under another prefix");
}

std::optional<std::string> program_on_path(std::string_view name) {
  constexpr uint32_t execute_bits = 0111;
  if (name.find('/') != std::string_view::npos) return std::nullopt;
  for (std::string_view folders = os::environment_variable("PATH"); !folders.empty();) {
    const std::string_view folder = take_field(folders, ":");
    std::string path = join_path(folder.empty() ? "." : folder, name);
    const auto info = os::file_info(path.c_str());
    if (info && info->kind == os::FileKind::regular && (info->permissions & execute_bits) != 0) return path;
  }
  return std::nullopt;
}

Result<void> set_lines_variable(const char* name, const std::vector<std::string>& lines) {
  std::string value;
  for (const std::string& line : lines) {
    if (line.empty() || line.find('\n') != std::string::npos)
      return bad_usage("a name is empty, or has a line break in it");
    append(value, value.empty() ? "" : "\n", line);
  }
  return os::set_environment_variable(name, lines.empty() ? nullptr : value.c_str());
}

// The library would end a child that has another C library. So its path has a token that only glibc's loader replaces,
// and musl's passes over a file that it cannot find.
Result<std::string> glibc_only_preload(std::string_view file_name) {
  DLGRAFT_TRY_ASSIGN(const std::string linked,
                     preloadable_file(concat("lib/dlgraft/", os::platform_name(), "/", file_name)));
  return concat(directory_of(directory_of(linked)), "/$PLATFORM/", file_name);
}

// At the end, so that the user's own wrappers of dlopen still come first.
Result<void> add_preload(std::string_view file_name) {
  DLGRAFT_TRY_ASSIGN(const std::string library, glibc_only_preload(file_name));
  std::string preloads(os::environment_variable("LD_PRELOAD"));
  if (preloads.find(library) == std::string::npos) append(preloads, preloads.empty() ? "" : ":", library);
  return os::set_environment_variable("LD_PRELOAD", preloads.c_str());
}

Result<void> preload_dlgraft(const Arguments& arguments) {
  DLGRAFT_TRY(add_preload("libdlgraft-preload.so"));
  // The program may change its folder.
  for (const auto& [option, variable] :
       {std::pair("--cache", preload::cache_variable), std::pair("--search", preload::search_variable)}) {
    std::vector<std::string> folders = arguments.values(option);
    for (std::string& folder : folders) folder = folder.empty() ? folder : std::string(os::absolute_path(folder));
    DLGRAFT_TRY(set_lines_variable(variable, folders));
  }
  DLGRAFT_TRY(set_lines_variable(preload::provide_variable, arguments.values("--provide")));
  std::vector<std::string> allowed;
  if (const auto globs = allow_list_of(arguments)) {
    allowed = *globs;
    allowed.insert(allowed.begin(), "only");
  }
  DLGRAFT_TRY(set_lines_variable(preload::allow_variable, allowed));
  DLGRAFT_TRY(os::set_environment_variable(preload::bridge_variable, arguments.has("--bridge") ? "1" : nullptr));
  return os::set_environment_variable(preload::memfd_variable, arguments.has("--memfd") ? "1" : nullptr);
}

}  // namespace dlgraft::cli
