#include "inspect/check.h"

#include <algorithm>

#include "arch/native.h"
#include "inspect/findings.h"
#include "link/plugin_folder.h"

namespace dlgraft::inspect {
namespace {

// Asks the system, by mapping one page that nothing then runs.
Result<void> check_may_execute(const Module& module, link::Files& files) {
  DLGRAFT_TRY_ASSIGN(const link::Source source, files.open(module.path()));
  if (source.is_on_noexec_mount()) return os::noexec_mount_error();
  if (source.file() != nullptr) DLGRAFT_TRY(os::Mapping::of_file(*source.file(), {}, 1, os::read_execute));
  return {};
}

void check_graph(Graph& graph, uint64_t added_static_tls, Findings& findings) {
  const Module& root = graph.root();
  const bool is_for_here = graph.host() == nullptr && !graph.options().sysroot;
  if (is_for_here && root.architecture != &arch::native()) {
    findings.passes<void>(root, fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is built for 64-bit ",
                                     root.architecture->name, ", but this machine is ", arch::native().name,
                                     "; to check it for another machine, give --sysroot or --host"));
    // This machine's libraries say nothing about those of the right one.
    if (root.object) return;
  }
  if (root.is_program()) {
    findings.passes<void>(root, bad_image("it is an executable program, not a ", root.dll ? "DLL" : "shared library"));
    return;
  }
  if (root.is_host()) return;
  if (const platform::SystemProfile& system = *graph.options().system;
      is_for_here && &system != &platform::native_profile()) {
    findings.warn(Warning::other_libc, root, {}, "it is built for ", system.name, ", and is judged for a ", system.name,
                  " host; one with ", platform::native_profile().name, ", such as this command, needs --bridge for it");
  }
  root.dll ? check_dlls(graph, findings) : check_elf(graph, added_static_tls, findings);
}

// A load judges the imports of a whole group last, and the denied ones before the missing.
int rank_of(const Finding& finding) {
  if (!finding.is_error()) return finding.is_note() ? 4 : 3;
  const dlgraft_status code = std::get<dlgraft_status>(finding.kind);
  return code == DLGRAFT_ERROR_UNRESOLVED_IMPORT ? 2 : code == DLGRAFT_ERROR_IMPORT_DENIED ? 1 : 0;
}

}  // namespace

void Findings::note_bridged(const Module& module, std::vector<std::string> symbols) {
  std::ranges::sort(symbols);
  symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
  warn(Warning::bridged, module, {}, "it goes through ", bridge::describe(module.object->crossing));
  Finding& note = all_.back();
  for (const std::string& symbol : symbols) append(note.message, &symbol == symbols.data() ? ", for " : ", ", symbol);
  note.symbols = std::move(symbols);
}

void check_file(const Graph& graph, const Module& module, Findings& findings) {
  if (!graph.options().sysroot) findings.passes(module, check_may_execute(module, *graph.options().files));
  for (const Need& need : module.needs) {
    if (!need.failure || (need.kind != Need::Kind::delayed && need.kind != Need::Kind::forwarded)) continue;
    findings.warn(Warning::missing_optional_dependency, module, need.name,
                  need.kind == Need::Kind::delayed ? "its delay-loaded imports from " : "its forwarders to ",
                  Untrusted{need.name}, " would fail when they are used\n  ", need.failure->message);
  }
}

std::string_view name_of(Warning warning) {
  constexpr std::string_view names[] = {"text_relocations",
                                        "executable_stack",
                                        "static_tls",
                                        "overridden_symbol",
                                        "missing_optional_dependency",
                                        "missing_windows_import",
                                        "fixed_address",
                                        "other_libc",
                                        "bridged"};
  return names[static_cast<size_t>(warning)];
}

Result<std::vector<std::string>> libraries_named_by(const std::string& operand, link::Files& files) {
  if (!link::is_folder(operand, files)) return std::vector{operand};
  DLGRAFT_TRY_ASSIGN(std::vector<std::string> plugins, link::plugins_in(operand, files));
  if (!plugins.empty()) return plugins;
  return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, "the folder has no plugins, which are files named *.so, *.so.N or *.dll")
      .about(operand);
}

std::vector<Finding> check(const std::string& library, const GraphOptions& options, uint64_t added_static_tls) {
  // The last global library is judged with those before it. If one would not load, no load would get any further.
  if (!options.global_libraries.empty()) {
    GraphOptions earlier = options;
    earlier.global_libraries.pop_back();
    std::vector<Finding> errors = check(options.global_libraries.back(), earlier, added_static_tls);
    std::erase_if(errors, [](const Finding& finding) { return !finding.is_error(); });
    if (!errors.empty()) return errors;
  }
  auto graph = Graph::read(library, options);
  if (!graph) return {{graph.error().code, library, {}, graph.error().message}};
  Findings findings;
  check_graph(**graph, added_static_tls, findings);
  std::vector<Finding> all = findings.take();
  std::ranges::stable_sort(all, {}, rank_of);
  return all;
}

}  // namespace dlgraft::inspect
