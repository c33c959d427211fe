#include <unordered_set>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/offline.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

using inspect::Graph;
using inspect::Module;
using inspect::Need;

std::string_view name_of(Need::Kind kind) {
  constexpr std::string_view names[] = {"needed", "filter", "auxiliary", "delayed", "forwarded"};
  return names[static_cast<size_t>(kind)];
}

std::string_view name_of(link::SearchRule rule) {
  switch (rule) {
    case link::SearchRule::path:
      return "path";
    case link::SearchRule::option:
      return "search_path";
    case link::SearchRule::beside:
      return "beside";
    case link::SearchRule::rpath:
      return "rpath";
    case link::SearchRule::library_path:
      return "ld_library_path";
    case link::SearchRule::runpath:
      return "runpath";
    case link::SearchRule::cache:
      return "ld_so_cache";
    case link::SearchRule::default_folder:
      break;
  }
  return "default_folder";
}

// How a need was met: a word for programs, and words for people.
struct Rule {
  std::string_view name;
  std::string_view text;
};

Rule rule_of(const Need& need, const Graph& graph) {
  if (need.is_windows && !need.is_built_in) return {"windows", "part of Windows, of which dlgraft provides nothing"};
  if (need.is_built_in) return {"built_in", "built into dlgraft"};
  if (need.module->is_host() && graph.host() != nullptr) return {"host", "the host has it"};
  return {name_of(need.module->rule), link::describe(need.module->rule)};
}

class Tree {
 public:
  explicit Tree(const Graph& graph) : graph_(graph) {}

  void print_below(const Module& module, const std::string& margin) {
    shown_.insert(&module);
    for (const Need& need : module.needs) {
      const bool is_last = &need == &module.needs.back();
      const std::string inner = margin + (is_last ? "    " : "│   ");
      const bool is_repeat = need.module != nullptr && shown_.contains(need.module);
      print(margin, is_last ? "└── " : "├── ", indented(line_for(need, is_repeat), inner), "\n");
      if (need.module != nullptr && !is_repeat) print_below(*need.module, inner);
    }
  }

 private:
  std::string line_for(const Need& need, bool is_repeat) const {
    std::string line = printable(need.name);
    if (need.kind != Need::Kind::needed) append(line, " (", name_of(need.kind), ")");
    if (need.failure) {
      const bool is_absent = need.failure->code == DLGRAFT_ERROR_FILE_NOT_FOUND;
      const Style style = need.stops_load ? Style::red : Style::yellow;
      return concat(line, " => ", styled(is_absent ? "not found" : "unusable", style), "\n", need.failure->message);
    }
    if (is_repeat) return styled(line + " (see above)", Style::dim);
    if (need.module != nullptr) append(line, " => ", Untrusted{need.module->path()});
    return concat(line, " ", styled(concat("[", rule_of(need, graph_).text, "]"), Style::cyan));
  }

  const Graph& graph_;
  std::unordered_set<const Module*> shown_;
};

void write_need(JsonWriter& json, const Need& need, const Graph& graph) {
  json.field("name", need.name);
  json.field("kind", name_of(need.kind));
  json.field("path", need.module != nullptr ? need.module->path().c_str() : nullptr);
  json.field("rule", need.failure ? std::nullopt : std::optional(rule_of(need, graph).name));
  json.field("error", need.failure);
}

void print_json(const Graph& graph, bool is_complete) {
  print_report(is_complete, [&](JsonWriter& json) {
    describe_file(json, graph.root());
    json.array("libraries", [&] {
      for (const Module* module : graph.group()) {
        json.object([&] {
          json.field("name", module->name());
          json.field("path", module->path());
          json.array("needs", [&] {
            for (const Need& need : module->needs) json.object([&] { write_need(json, need, graph); });
          });
        });
      }
    });
  });
}

Result<int> run_deps(const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(inspect::GraphOptions options, graph_options(arguments));
  DLGRAFT_TRY_ASSIGN(const auto graph, Graph::read(arguments.value("LIB"), std::move(options)));
  bool is_complete = true;
  for (const Module* module : graph->group()) {
    for (const Need& need : module->needs) is_complete = is_complete && !need.stops_load;
  }
  if (arguments.has("--json")) {
    print_json(*graph, is_complete);
  } else {
    print(styled(printable(graph->root().path()), Style::bold), "\n");
    Tree(*graph).print_below(graph->root(), "");
  }
  return is_complete ? exit_success : exit_failure;
}

}  // namespace

Command deps_command() {
  return {.name = "deps",
          .summary = "Show the tree of dependencies, and how each was found",
          .description =
              "Shows what a library or a program needs, with the rule that found each file, or everywhere that it was "
              "sought. None of its code runs. The exit status is 1 if a required library is missing.",
          .parameters = {library_operand(), search_option(), sysroot_option(), host_option(), json_option()},
          .examples = {{"dlgraft deps libcurl.so.4", "Show the files that would be loaded with libcurl"},
                       {"dlgraft deps ./plugin.so --sysroot /usr/aarch64-linux-gnu", "The same for a cross build"}},
          .run = run_deps};
}

}  // namespace dlgraft::cli
