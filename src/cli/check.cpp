#include "inspect/check.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/loading.h"
#include "cli/offline.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

using inspect::Finding;

struct Verdict {
  std::string library;
  std::vector<Finding> findings;

  size_t errors() const { return static_cast<size_t>(std::ranges::count_if(findings, &Finding::is_error)); }
  size_t notes() const { return static_cast<size_t>(std::ranges::count_if(findings, &Finding::is_note)); }
  size_t warnings() const { return findings.size() - errors() - notes(); }
};

std::string_view severity_of(const Finding& finding) {
  return finding.is_error() ? "error" : finding.is_note() ? "note" : "warning";
}

void print_verdict(const Verdict& verdict) {
  for (const Finding& finding : verdict.findings) {
    const std::string label = concat(severity_of(finding), ":");
    print(finding.is_note() ? label : styled(label, finding.is_error() ? Style::red : Style::yellow), " ",
          finding.message, "\n");
  }
  const bool loads = verdict.errors() == 0;
  print(Untrusted{verdict.library}, ": ",
        loads ? styled("would load", Style::green) : styled("would not load", Style::red));
  if (!loads) print(", ", counted(verdict.errors(), "error"));
  if (verdict.warnings() != 0) print(", ", counted(verdict.warnings(), "warning"));
  print("\n");
}

void write_finding(JsonWriter& json, const Finding& finding) {
  json.field("severity", severity_of(finding));
  json.field("code", finding.is_error() ? code_name(std::get<dlgraft_status>(finding.kind))
                                        : name_of(std::get<inspect::Warning>(finding.kind)));
  json.field("path", finding.path);
  json.field("subject", unless_empty(finding.subject));
  json.field("message", finding.message);
  if (!finding.is_note()) return;
  json.array("symbols", [&] {
    for (const std::string& symbol : finding.symbols) json.value(symbol);
  });
}

void print_json(std::span<const Verdict> verdicts, bool passes) {
  print_report(passes, [&](JsonWriter& json) {
    json.array("problems", [&] {
      for (const Verdict& verdict : verdicts) {
        for (const Finding& finding : verdict.findings) {
          json.object([&] {
            json.field("library", verdict.library);
            write_finding(json, finding);
          });
        }
      }
    });
  });
}

Result<int> run_check(const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const inspect::GraphOptions options, graph_options(arguments));
  std::vector<Verdict> verdicts;
  bool passes = true;
  const auto report = [&](Verdict verdict) {
    passes = passes && verdict.errors() == 0 && (verdict.warnings() == 0 || !arguments.has("--strict"));
    if (!arguments.has("--json")) print_verdict(verdict);
    verdicts.push_back(std::move(verdict));
  };
  for (const std::string& operand : arguments.values("LIB")) {
    if (const auto libraries = inspect::libraries_named_by(operand, *options.files)) {
      for (const std::string& library : *libraries) report({library, inspect::check(library, options)});
    } else {
      report({operand, {{libraries.error().code, operand, {}, libraries.error().message}}});
    }
  }
  if (arguments.has("--json")) print_json(verdicts, passes);
  return passes ? exit_success : exit_failure;
}

}  // namespace

Command check_command() {
  Parameter libraries = library_operand();
  libraries.help = "An ELF library, a DLL or a folder of them, or else a name that is sought as for a load";
  libraries.occurs = Occurs::at_least_once;
  return {.name = "check",
          .summary = "Tell whether a library would load, with every problem at once",
          .description =
              "Finds the dependencies, checks versions, binds every symbol and applies every relocation, in a copy "
              "that never runs. Each library is judged on its own. The exit status is 1 if one would not load.\n"
              "A folder stands for the plugins that dlgraft_load_folder would load from it. A static host offers "
              "what its export table has.\n"
              "It warns of text relocations, an executable stack, static TLS, symbols that the host would override, "
              "and Windows imports that dlgraft lacks. A note lists the imports that go through the bridge.",
          .parameters = {libraries,
                         host_option(),
                         allow_option(),
                         provide_option(),
                         bridge_option(),
                         search_option(),
                         sysroot_option(),
                         {.name = "--strict", .help = "Fail for warnings too"},
                         json_option()},
          .examples = {{"dlgraft check ./plugin.so --host /usr/bin/python3", "Tell whether Python could load a plugin"},
                       {"dlgraft check ./plugins --host ./app --allow 'mem*' --allow 'app_*'",
                        "Test a folder of plugins against an allow-list"},
                       {"dlgraft check build/*.so --sysroot /srv/oldest-system --strict",
                        "Test a build against another system's libraries"}},
          .run = run_check};
}

}  // namespace dlgraft::cli
