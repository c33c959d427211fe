#include "cli/offline.h"

#include <zlib.h>

#include "cli/installed.h"

namespace dlgraft::cli {

Parameter library_operand(Occurs occurs) {
  return {
      .name = "LIB",
      .help = "An ELF library, object file or archive, or a DLL: a file, or else a name that is sought as for a load",
      .occurs = occurs,
      .completes = Completes::file};
}

std::shared_ptr<link::Files> open_files() {
  const zip::Zlib zlib{reinterpret_cast<void*>(inflateInit2_), reinterpret_cast<void*>(inflate),
                       reinterpret_cast<void*>(inflateEnd)};
  return std::make_shared<link::Files>(link::Files::Rules{.zlib = zlib});
}

Result<inspect::GraphOptions> graph_options(const Arguments& arguments) {
  inspect::GraphOptions options{.search_folders = arguments.values("--search"),
                                .host = arguments.value("--host"),
                                .allow_list = allow_list_of(arguments),
                                .provided_libraries = arguments.values("--provide"),
                                .needed_libraries = arguments.values("--need"),
                                .global_libraries = arguments.values("--global"),
                                .has_new_namespace = arguments.has("--namespace"),
                                .bridges = arguments.has("--bridge"),
                                .files = open_files(),
                                .system = nullptr};
  if (!arguments.has("--sysroot")) {
    if (!os::file_info(options.host.c_str())) options.host = program_on_path(options.host).value_or(options.host);
    return options;
  }
  std::string root(os::absolute_path(arguments.value("--sysroot")));
  if (const auto info = os::file_info(root.c_str()); !info || info->kind != os::FileKind::directory) {
    return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{root}, ": the sysroot is no folder");
  }
  while (root.ends_with('/')) root.pop_back();
  options.sysroot = std::move(root);
  return options;
}

void describe_file(JsonWriter& json, const inspect::Module& module) {
  json.field("path", module.path());
  json.field("format", module.dll ? "pe" : "elf");
  json.field("architecture", module.architecture->name);
  const platform::SystemProfile* const system = module.system();
  json.field("libc", system != nullptr ? std::optional(system->name) : std::nullopt);
}

}  // namespace dlgraft::cli
