#include "inspect/systems.h"

#include "link/sysroot.h"

namespace dlgraft::inspect {

const platform::SystemProfile* system_of_sysroot(link::SearchSettings settings) {
  const platform::SystemProfile* found = nullptr;
  settings.option_folders = {};
  for (const platform::SystemProfile* system : platform::all_profiles) {
    settings.system = system;
    if (!(system->is_one_file() ? open_whole_libc(settings, nullptr) : link::Search(settings).find(system->libc, {})))
      continue;
    if (std::exchange(found, system) != nullptr) return nullptr;
  }
  return found;
}

std::string_view interpreter_of(const Module& program) {
  const elf::Image& image = program.object->image;
  const elf::Segment* const segment = image.layout().find(elf::pt_interp);
  return segment != nullptr ? image.bytes_from(segment->address).c_string(0).value_or("") : "";
}

Result<link::Found> open_whole_libc(const link::SearchSettings& settings, const Module* host) {
  const platform::SystemProfile& system = *settings.system;
  arena::String path = link::path_for_cpu(settings, system.libc_path_prefix, ".so.1");
  if (host != nullptr && !interpreter_of(*host).empty()) {
    path = link::below_sysroot(settings, interpreter_of(*host));
    if (!settings.sysroot.empty()) path = link::follow_links_below(settings.sysroot, path);
  }
  auto source = settings.files->open(path);
  if (source) return link::Found{std::move(*source), link::SearchRule::path};
  if (source.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND) return source.take_error().about(path);
  return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{path}, ": ", system.name, " is not installed",
              settings.sysroot.empty() ? "; to check for another machine, give --sysroot or a static --host" : "");
}

}  // namespace dlgraft::inspect
