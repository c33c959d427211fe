#include "cli/options.h"

#include <set>

namespace dlgraft::cli {
namespace {

std::vector<std::pair<unsigned, Parameter>> all_shared_options() {
  using enum Occurs;
  return {
      {option::host,
       {"--host", "PROGRAM", "The program that loads the libraries, and offers them its own symbols and libraries",
        at_most_once, Completes::program}},
      {option::global,
       {"--global", "LIB", "Load this library first, as RTLD_GLOBAL does; may be repeated", any_number,
        Completes::file}},
      {option::new_namespace,
       {.name = "--namespace",
        .help = "Load into a new namespace, which shares only the C and C++ runtimes with the host",
        .former_name = "--new-namespace"}},
      {option::sysroot,
       {"--sysroot", "DIR", "Take the system's libraries from below this folder, and ignore LD_LIBRARY_PATH",
        at_most_once, Completes::folder}},
      {option::search,
       {"--search", "DIR", "Seek libraries in this folder first; may be repeated", any_number, Completes::folder}},
      {option::provide,
       {"--provide", "LIB", "The host has this dependency already, so seek no file for it; may be repeated", any_number,
        Completes::file}},
      {option::need,
       {"--need", "LIB", "An object file or a static archive needs this shared library; may be repeated", any_number,
        Completes::file}},
      {option::allow,
       {"--allow", "PATTERN", "Bind only the host symbols that match; may be repeated, and '' allows none",
        any_number}},
      {option::bridge, {"--bridge", {}, "Take libraries built for a newer glibc, or for musl, through the bridge"}},
      {option::static_tls,
       {"--static-tls", "BYTES", "Give every thread this much more room for initial-exec TLS; 64 MiB at most"}},
      {option::cache,
       {"--cache", "DIR", "The folder in which prepared images are kept", at_most_once, Completes::folder}},
      {option::memfd,
       {"--memfd", {}, "Map the images that must be copied from a sealed memfd, as a hardened process needs"}},
      {option::log_missing,
       {"--log-missing", {}, "Log each call of a DLL to an import that nothing provides, and have it return zero"}},
      {option::demangle, {"--demangle", {}, "Show C++ and Rust names as their source has them"}},
      {option::json, {"--json", {}, "Report in JSON"}},
  };
}

}  // namespace

Parameter shared_option(unsigned one, Occurs occurs) {
  Parameter parameter = with_options(one, {}).front();
  parameter.occurs = occurs;
  return parameter;
}

std::vector<Parameter> with_options(unsigned set, std::vector<Parameter> own) {
  for (auto& [member, parameter] : all_shared_options()) {
    if ((set & member) != 0) own.push_back(std::move(parameter));
  }
  return own;
}

std::optional<std::vector<std::string>> allow_list_of(const Arguments& arguments) {
  if (!arguments.has("--allow")) return std::nullopt;
  const std::vector<std::string> given = arguments.values("--allow");
  std::set<std::string> globs(given.begin(), given.end());
  globs.erase("");
  return std::vector(globs.begin(), globs.end());
}

}  // namespace dlgraft::cli
