#include "link/search_settings.h"
#include "arch/native.h"
#include "link/sysroot.h"
#include "os/process.h"

namespace dlgraft::link {

SearchSettings SearchSettings::of_process(Files& files, std::span<const std::string> option_folders) {
  return {
      .files = &files,
      .architecture = &arch::native(),
      .option_folders = option_folders,
      .library_path = platform::has_system_dlls ? "" : os::environment_variable("LD_LIBRARY_PATH"),
      .starting_library_path = platform::starting_library_path(),
      .hwcaps = platform::native_profile().has_hwcaps() ? arch::hwcaps_folders() : std::span<const std::string_view>(),
      .platform = os::platform_name(),
      .asks_system = files.opens_files(),
      .is_for_this_cpu = true,
      .is_privileged = os::is_privileged()};
}

[[gnu::noinline]] arena::String below_sysroot(const SearchSettings& settings, std::string_view path) {
  return settings.sysroot.empty() ? arena::String(path) : arena::concat(settings.sysroot, path);
}

arena::String path_for_cpu(const SearchSettings& settings, std::string_view prefix, std::string_view suffix) {
  std::string_view triple = settings.architecture->multiarch;
  const arena::String path = arena::concat(settings.sysroot, prefix, take_field(triple, "-"), suffix);
  return settings.sysroot.empty() ? path : follow_links_below(settings.sysroot, path);
}

}  // namespace dlgraft::link
