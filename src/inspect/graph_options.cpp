#include "inspect/graph_options.h"
#include "arch/native.h"
#include "inspect/systems.h"
#include "link/bridging.h"
#include "link/pe/search.h"

namespace dlgraft::inspect {

link::SearchSettings settings_for(const arch::Architecture& architecture, const GraphOptions& options) {
  link::SearchSettings settings = link::SearchSettings::of_process(*options.files, options.search_folders);
  if (options.sysroot || &architecture != &arch::native()) {
    settings = {.files = settings.files,
                .architecture = &architecture,
                .option_folders = options.search_folders,
                .library_path = options.sysroot ? "" : settings.library_path,
                .sysroot = options.sysroot ? std::string_view(*options.sysroot) : ""};
  }
  settings.is_for_this_cpu &= options.takes_cpu_variants;
  if (!options.takes_cpu_variants) settings.hwcaps = {};
  settings.system = options.system;
  if (settings.system == nullptr && options.sysroot) settings.system = system_of_sysroot(settings);
  if (settings.system == nullptr) settings.system = &platform::native_profile();
  settings.asks_system &= settings.system == &platform::native_profile();
  settings.bridges = link::may_bridge(*settings.system, options.bridges);
  return settings;
}

Result<link::Found> open_library(const std::string& name, const GraphOptions& options) {
  if (name.find('/') != std::string::npos || os::file_info(name.c_str()) || os::link_target(name.c_str())) {
    DLGRAFT_TRY_ASSIGN(link::Source source, about(name, options.files->open(name)));
    return link::Found{std::move(source), link::SearchRule::path};
  }
  auto found = link::Search(settings_for(arch::native(), options)).find(name, nullptr);
  if (found) return found;
  if (auto dll = link::find_dll(name, nullptr, settings_for(arch::native(), options))) return dll;
  for (const arch::Architecture* architecture : {&arch::x86_64, &arch::aarch64}) {
    if (architecture == &arch::native()) continue;
    auto foreign = link::Search(settings_for(*architecture, options)).find(name, nullptr);
    if (foreign) return foreign;
  }
  return found;
}

}  // namespace dlgraft::inspect
