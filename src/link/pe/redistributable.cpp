#include "link/pe/redistributable.h"

#include <algorithm>
#include <set>

#include "pe/names.h"
#include "pe/windows_dlls.h"

namespace dlgraft::link {
namespace {

bool shares_vcruntimes_state(std::string_view dll) {
  return pe::is_listed(dll, "msvcp140* vcruntime140_1 concrt140 vccorlib140 vcamp140 mfc140*");
}

bool is_redistributable(std::string_view dll) {
  return shares_vcruntimes_state(dll) || pe::is_listed(dll, "vcruntime140 vcruntime140_threads vcomp140");
}

// With the files that it takes along.
std::set<std::string> runtime_files_of(const DllImage& dll) {
  std::set<std::string> files;
  for (const pe::ImportedDll& imported : dll.imports) {
    if (is_redistributable(imported.name) && !is_vcruntime(imported.name)) files.insert(pe::lower_case(imported.name));
    if (!shares_vcruntimes_state(imported.name)) continue;
    files.insert("vcruntime140.dll");
    if (pe::is_listed(imported.name, "vcruntime140_1")) continue;
    files.insert("msvcp140.dll");
    if (dll.image.headers().machine == pe::Machine::x64) files.insert("vcruntime140_1.dll");
  }
  return files;
}

}  // namespace

bool is_vcruntime(std::string_view dll) { return pe::same_name(dll, "vcruntime140.dll"); }

bool is_cxx_runtime(const DllImage& dll) { return shares_vcruntimes_state(dll.exports.dll_name()); }

bool imports_frame_handler_4(const DllImage& dll) {
  const auto is_handler = [](const pe::Import& import) { return import.symbol.name == "__CxxFrameHandler4"; };
  return std::ranges::any_of(dll.imports, [&](const pe::ImportedDll& imported) {
    return !imported.is_delayed && is_vcruntime(imported.name) && std::ranges::any_of(imported.imports, is_handler);
  });
}

Error with_advice_on_runtime(Error error, std::string_view missing, const DllImage& importer) {
  if (error.code != DLGRAFT_ERROR_MISSING_DEPENDENCY || !is_redistributable(missing)) return error;
  std::set<std::string> files = runtime_files_of(importer);
  files.insert(pe::lower_case(missing));
  error.message += "\n  It is part of Microsoft's Visual C++ Redistributable, which dlgraft does not ship. Copy ";
  size_t left = files.size();
  for (const std::string& file : files)
    append(error.message, Untrusted{file}, --left > 1 ? ", " : left == 1 ? " and " : "");
  append(error.message, " from its ", importer.image.headers().machine == pe::Machine::x64 ? "x64" : "ARM64",
         " build into the DLL's folder, or into one on the search path (--search, dlgraft_options_add_search_path, "
         "LD_LIBRARY_PATH).");
  return error;
}

}  // namespace dlgraft::link
