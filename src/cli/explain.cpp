#include "inspect/explain/explain.h"

#include "cli/commands.h"
#include "cli/explain/page.h"
#include "cli/explain/report.h"
#include "cli/explain/selection.h"
#include "cli/explain/text.h"
#include "cli/offline.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

using explain::Explanation;
using inspect::Graph;

// More than this would push the summary off a terminal.
constexpr size_t most_unasked_rows = 4;

Result<void> check_usage(const Arguments& arguments) {
  const size_t builds = arguments.values("LIB").size();
  const bool is_page = arguments.has("--html");
  if (builds > (is_page ? 2 : 1)) return bad_usage("explain takes one library, or two builds of it with --html");
  if (arguments.values("--sysroot").size() > builds) return bad_usage("there are more sysroots than libraries");
  if (is_page + arguments.has("--follow") + arguments.has("--summary") + has_filters(arguments) > 1) {
    return bad_usage("choose one of --html, --follow, --summary and the filters");
  }
  if (is_page && arguments.has("--json")) return bad_usage("choose one of --html and --json");
  return {};
}

Result<std::unique_ptr<Graph>> read_graph(Arguments arguments, const std::string& library,
                                          const std::optional<std::string>& sysroot) {
  if (sysroot) arguments.add("--sysroot", *sysroot);  // the last one counts
  DLGRAFT_TRY_ASSIGN(inspect::GraphOptions options, graph_options(arguments));
  if (!sysroot) options.sysroot.reset();
  DLGRAFT_TRY_ASSIGN(const uint64_t base, arguments.number("--base", inspect::default_base.value));
  options.base = Address(base);
  options.keeps_debug_info = true;
  DLGRAFT_TRY_ASSIGN(auto graph, Graph::read(library, std::move(options)));
  return explain::with_libc_beside(std::move(graph));
}

Result<std::vector<std::unique_ptr<Graph>>> read_graphs(const Arguments& arguments) {
  const std::vector<std::string> libraries = arguments.values("LIB");
  const std::vector<std::string> sysroots = arguments.values("--sysroot");
  std::vector<std::unique_ptr<Graph>> graphs(libraries.size());
  for (size_t index = 0; index < graphs.size(); ++index) {
    const auto sysroot = sysroots.empty() ? std::nullopt : std::optional(sysroots[index % sysroots.size()]);
    DLGRAFT_TRY_ASSIGN(graphs[index], read_graph(arguments, libraries[index], sysroot));
  }
  // One sysroot, for a native build and a cross build, is meant for the cross build.
  if (graphs.size() == 2 && sysroots.size() == 1 && explain::is_native(*graphs[0]) != explain::is_native(*graphs[1])) {
    const size_t native = explain::is_native(*graphs[0]) ? 0 : 1;
    DLGRAFT_TRY_ASSIGN(graphs[native], read_graph(arguments, libraries[native], std::nullopt));
  }
  return graphs;
}

Result<void> report_trails(const Graph& graph, const Explanation& explanation, const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const auto trails, explain::follow(graph, explanation, arguments.value("--follow")));
  if (arguments.has("--json")) {
    print_report(true, [&](JsonWriter& json) {
      describe_file(json, graph.root());
      json.field("base", Hex{explanation.base.value});
      write_notes(json, explanation);
      write_trails(json, explanation, trails);
    });
  } else {
    print_heading(explanation);
    for (const explain::Trail& trail : trails) print_trail(explanation, trail, arguments.has("--demangle"));
  }
  return {};
}

void report_json(const Graph& graph, const Explanation& explanation, const Arguments& arguments) {
  print_report(true, [&](JsonWriter& json) {
    describe_file(json, graph.root());
    write_overview(json, explanation);
    if (!arguments.has("--summary")) write_rows(json, explanation, select_rows(explanation, arguments));
  });
}

void report_text(const Explanation& explanation, const Arguments& arguments) {
  print_heading(explanation);
  const auto rows = select_rows(explanation, arguments);
  if (!has_filters(arguments)) {
    print_summary(explanation);
    if (arguments.has("--summary")) return;
    if (!arguments.has("--all") && rows.size() > most_unasked_rows && is_output_a_terminal()) {
      print(styled("List them with --all, or with --symbol, --type, --section or --provider.", Style::dim), "\n");
      return;
    }
  } else if (rows.empty()) {
    print("\nNone of its ", counted(explanation.own_rows().size(), "relocation"), " matches.\n");
  }
  (explanation.link ? print_link : print_rows)(explanation, rows, arguments.has("--demangle"));
}

Result<int> run_explain(const Arguments& arguments) {
  DLGRAFT_TRY(check_usage(arguments));
  DLGRAFT_TRY_ASSIGN(const auto graphs, read_graphs(arguments));
  std::vector<Explanation> builds(graphs.size());
  for (size_t index = 0; index < builds.size(); ++index) {
    DLGRAFT_TRY_ASSIGN(builds[index], explain::explain(*graphs[index]));
  }
  if (arguments.has("--html")) {
    DLGRAFT_TRY(write_page(arguments.value("--html"), builds));
  } else if (arguments.has("--follow")) {
    DLGRAFT_TRY(report_trails(*graphs[0], builds[0], arguments));
  } else if (arguments.has("--json")) {
    report_json(*graphs[0], builds[0], arguments);
  } else {
    report_text(builds[0], arguments);
  }
  return exit_success;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Work out every relocation, and show how",
      .description =
          "Relocates a library or a program on paper, with the loader's own engine; none of its code runs. A summary "
          "comes first: the segments, the load bias, and the relocations by type and provider. Then each relocation "
          "has its "
          "formula, its numbers and its bytes. On a terminal, those wait for --all or a filter.\n"
          "For an object file or an archive, each also has its instruction before and after, and the GOT slots and "
          "stubs that the link makes are listed.\n"
          "What only a run can tell stays symbolic, and a missing dependency leaves its rows unresolved.\n"
          "A filter is a shell pattern, and may be repeated.\n"
          "Given two builds, --html sets them side by side. Give --sysroot twice for one each; given once, it is for "
          "the cross build.",
      .parameters =
          with_options((option::for_reading & ~option::sysroot) | option::demangle,
                       {library_operand(Occurs::at_least_once),
                        {"--base", "ADDR", "Put the library's first page here, not at 0x7f0000000000"},
                        {"--summary", {}, "Show only the summary"},
                        {"--all", {}, "List every relocation, on a terminal too"},
                        {"--symbol", "PATTERN", "List the relocations that name such a symbol", Occurs::any_number},
                        {"--type", "PATTERN", "List those of such a type, as in jump_slot; tls stands for all of TLS",
                         Occurs::any_number},
                        {"--section", "PATTERN", "List those that write to such a section", Occurs::any_number},
                        {"--provider", "PATTERN", "List those that bind to such a library", Occurs::any_number},
                        {"--member", "PATTERN", "List those in such a member of an archive", Occurs::any_number},
                        {"--follow", "SYMBOL", "Walk one import: its stub, its slot, and each library that is asked"},
                        {"--html", "FILE", "Write one self-contained page", Occurs::at_most_once, Completes::file},
                        shared_option(option::sysroot, Occurs::any_number)}),
      .examples = {{"dlgraft explain libz.so.1 --follow memcpy", "Show how zlib reaches memcpy"},
                   {"dlgraft explain libz.so.1 --type jump_slot", "Work out the slots of its PLT"},
                   {"dlgraft explain filter.o --section .text", "Show how an object file's instructions are patched"},
                   {"dlgraft explain x86/plugin.so arm/plugin.so --html plugin.html", "Compare two builds on a page"}},
      .run = run_explain};
}

}  // namespace dlgraft::cli
