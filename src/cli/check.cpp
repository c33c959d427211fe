#include "inspect/check.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/offline.h"
#include "cli/output.h"
#include "cli/static_tls.h"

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

// For a run of imports that one DLL lacks from another.
std::string message_for_all(std::span<const Finding> missing) {
  constexpr size_t line_width = 118;
  const Finding::MissingImport& first = *missing.front().import;
  std::string text = concat(Untrusted{missing.front().path}, ": it imports ", missing.size(), " names from ",
                            Untrusted{first.dll}, " that ", first.lacker, " lacks; a call to one would be fatal");
  std::string hints;
  size_t column = line_width;
  for (const Finding& finding : missing) {
    const Finding::MissingImport& import = *finding.import;
    if (column + import.name.size() >= line_width) text += "\n ", column = 1;
    append(text, " ", import.name, &finding != &missing.back() ? "," : "");
    column += import.name.size() + 2;
    if (!import.hint.empty()) append(hints, "\n  ", import.name, ": ", import.hint);
  }
  return text + hints;
}

// A reader gets one warning for each DLL that imports are missing from. JSON has one for each import.
Verdict grouped(const Verdict& verdict) {
  Verdict result{verdict.library, {}};
  for (std::span<const Finding> rest = verdict.findings; !rest.empty();) {
    const Finding& first = rest.front();
    const auto is_alike = [&](const Finding& other) {
      return first.import && other.import && other.path == first.path && other.import->dll == first.import->dll;
    };
    const std::span<const Finding> run(rest.begin(), std::find_if_not(rest.begin() + 1, rest.end(), is_alike));
    result.findings.push_back(first);
    if (run.size() > 1) result.findings.back().message = message_for_all(run);
    rest = rest.subspan(run.size());
  }
  return result;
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
  if (finding.import) json.field("dll", finding.import->dll);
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
  DLGRAFT_TRY_ASSIGN(const uint64_t static_tls, static_tls_of(arguments));
  std::vector<Verdict> verdicts;
  bool passes = true;
  const auto report = [&](Verdict verdict) {
    passes = passes && verdict.errors() == 0 && (verdict.warnings() == 0 || !arguments.has("--strict"));
    if (!arguments.has("--json")) print_verdict(grouped(verdict));
    verdicts.push_back(std::move(verdict));
  };
  for (const std::string& operand : arguments.values("LIB")) {
    if (const auto libraries = inspect::libraries_named_by(operand, *options.files)) {
      for (const std::string& library : *libraries) report({library, inspect::check(library, options, static_tls)});
    } else {
      report({operand, {{libraries.error().code, operand, {}, libraries.error().message}}});
    }
  }
  if (arguments.has("--json")) print_json(verdicts, passes);
  return passes ? exit_success : exit_failure;
}

}  // namespace

Command check_command() {
  Parameter libraries = library_operand(Occurs::at_least_once);
  libraries.help =
      "An ELF library, object file or archive, a DLL, or a folder of plugins: a path, or else a name to seek";
  return {.name = "check",
          .summary = "Tell whether a library would load, with every problem at once",
          .description =
              "Finds the dependencies, checks versions, binds every symbol and applies every relocation, in a copy "
              "that never runs. Each library is judged on its own. The exit status is 1 if one would not load.\n"
              "A folder stands for the plugins that dlgraft_load_folder would load from it. A static host offers "
              "what its export table has.\n"
              "It warns of text relocations, an executable stack, more than a few bytes of static TLS, symbols that "
              "the host would override, "
              "and Windows imports that dlgraft lacks. A note lists the imports that go through the bridge.",
          .parameters = with_options(option::for_reading | option::allow | option::static_tls,
                                     {libraries, {.name = "--strict", .help = "Fail for warnings too"}}),
          .examples = {{"dlgraft check ./plugin.so --host /usr/bin/python3", "Tell whether Python could load a plugin"},
                       {"dlgraft check ./plugins --host ./app --allow 'mem*' --allow 'app_*'",
                        "Test a folder of plugins against an allow-list"},
                       {"dlgraft check build/*.so --sysroot /srv/oldest-system --strict",
                        "Test a build against another system's libraries"}},
          .run = run_check};
}

}  // namespace dlgraft::cli
