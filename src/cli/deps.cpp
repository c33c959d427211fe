#include <algorithm>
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
  if (need.is_provided) return {"provided", "the host provides it"};
  if (need.is_windows && !need.is_built_in) return {"windows", "part of Windows, of which dlgraft provides nothing"};
  if (need.is_built_in) return {"built_in", "built into dlgraft"};
  if (need.module->is_stand_in) return {"export_table", inspect::in_export_table};
  if (need.module->is_host() && graph.host() != nullptr) return {"host", "the host has it"};
  return {name_of(need.module->rule), link::describe(need.module->rule)};
}

// Null if the library has no file.
const char* path_of(const Module* module) {
  return module != nullptr && !module->is_stand_in ? module->path().c_str() : nullptr;
}

bool is_complete(const Graph& graph) {
  return std::ranges::none_of(
      graph.group(), [](const Module* module) { return std::ranges::any_of(module->needs, &Need::stops_load); });
}

class Tree {
 public:
  enum class Form : bool { full, compact };

  Tree(const Graph& graph, Form form) : graph_(graph), form_(form) {
    if (form == Form::compact) first_needs_ = graph.first_needs();
  }

  void print_all() {
    const std::string_view system = graph_.root().other_system();
    print(styled(printable(graph_.root().path()), Style::bold),
          system.empty() ? "" : styled(concat(" [built for ", system, "]"), Style::cyan), "\n");
    print_below(graph_.root(), "");
  }

 private:
  void print_below(const Module& module, const std::string& margin) {
    shown_.insert(&module);
    std::vector<const Need*> needs;
    for (const Need& need : module.needs) {
      if (form_ == Form::full || first_needs_.contains(&need)) needs.push_back(&need);
    }
    for (const Need* need : needs) {
      const bool is_last = need == needs.back();
      const std::string inner = margin + (is_last ? "    " : "│   ");
      const bool is_repeat = need->module != nullptr && shown_.contains(need->module);
      print(margin, is_last ? "└── " : "├── ", indented(line_for(*need, is_repeat), inner), "\n");
      if (need->module != nullptr && !is_repeat) print_below(*need->module, inner);
    }
  }

  std::string line_for(const Need& need, bool is_repeat) const {
    std::string line = printable(need.name);
    if (form_ == Form::compact && !need.failure) return line;
    if (need.kind != Need::Kind::needed) append(line, " (", name_of(need.kind), ")");
    if (need.failure) {
      const bool is_absent = need.failure->code == DLGRAFT_ERROR_FILE_NOT_FOUND;
      append(line, " => ", styled(is_absent ? "not found" : "unusable", need.stops_load ? Style::red : Style::yellow));
      return form_ == Form::compact ? line : concat(line, "\n", need.failure->message);
    }
    if (is_repeat) return styled(line + " (see above)", Style::dim);
    if (const char* const path = path_of(need.module)) append(line, " => ", Untrusted{path});
    return concat(line, " ", styled(concat("[", rule_of(need, graph_).text, "]"), Style::cyan));
  }

  const Graph& graph_;
  Form form_;
  std::unordered_set<const Need*> first_needs_;
  std::unordered_set<const Module*> shown_;
};

// The files of any number of graphs, each once.
class FileList {
 public:
  void print_new(const Graph& graph) {
    for (const Module* module : graph.group()) {
      if (module->is_stand_in || std::ranges::count(listed_, module->file_key) != 0) continue;
      listed_.push_back(module->file_key);
      // An image chooses its dependencies' paths, and must not choose the options of whatever reads the list.
      print(module->path().starts_with('-') ? "./" : "", Untrusted{module->path()}, "\n");
    }
    for (const Module* module : graph.group()) {
      for (const Need& need : module->needs) {
        if (need.failure) print_error(error_for(*module, need).message);
      }
    }
  }

 private:
  std::vector<decltype(Module::file_key)> listed_;
};

void write_need(JsonWriter& json, const Need& need, const Graph& graph) {
  json.field("name", need.name);
  json.field("kind", name_of(need.kind));
  json.field("path", path_of(need.module));
  json.field("rule", need.failure ? std::nullopt : std::optional(rule_of(need, graph).name));
  json.field("error", need.failure);
}

void write_graph(JsonWriter& json, const Graph& graph) {
  describe_file(json, graph.root());
  json.array("libraries", [&] {
    for (const Module* module : graph.group()) {
      json.object([&] {
        json.field("name", module->name());
        json.field("path", path_of(module));
        json.array("needs", [&] {
          for (const Need& need : module->needs) json.object([&] { write_need(json, need, graph); });
        });
      });
    }
  });
}

Result<bool> report_one(const std::string& library, const inspect::GraphOptions& options) {
  DLGRAFT_TRY_ASSIGN(const auto graph, Graph::read(library, options));
  print_report(is_complete(*graph), [&](JsonWriter& json) { write_graph(json, *graph); });
  return is_complete(*graph);
}

// `ok` comes first and takes every graph to tell. All at once could use up the process's mappings, so each is read
// again for its result.
bool report_several(std::span<const std::string> libraries, const inspect::GraphOptions& options) {
  const bool is_ok = std::ranges::all_of(libraries, [&](const std::string& library) {
    const auto graph = Graph::read(library, options);
    return graph && is_complete(**graph);
  });
  print_report(is_ok, [&](JsonWriter& json) {
    json.array("results", [&] {
      for (const std::string& library : libraries) {
        const auto graph = Graph::read(library, options);
        json.object([&] {
          json.field("library", library);
          json.field("ok", graph && is_complete(**graph));
          json.field("error", graph ? std::nullopt : std::optional(graph.error()));
          if (graph) write_graph(json, **graph);
        });
      }
    });
  });
  return is_ok;
}

bool print_each(const Arguments& arguments, const inspect::GraphOptions& options) {
  bool is_ok = true;
  bool is_first = true;
  FileList list;
  for (const std::string& library : arguments.values("LIB")) {
    const auto graph = Graph::read(library, options);
    is_ok = is_ok && graph && is_complete(**graph);
    if (!graph) {
      print_error(graph.error().message);
    } else if (arguments.has("--list")) {
      list.print_new(**graph);
    } else {
      if (!std::exchange(is_first, false)) print("\n");
      Tree(**graph, arguments.has("--compact") ? Tree::Form::compact : Tree::Form::full).print_all();
    }
  }
  return is_ok;
}

Result<int> run_deps(const Arguments& arguments) {
  constexpr std::string_view forms[] = {"--compact", "--list", "--json"};
  if (std::ranges::count_if(forms, [&](std::string_view form) { return arguments.has(form); }) > 1) {
    return bad_usage("give only one of ", joined(forms, ", "));
  }
  DLGRAFT_TRY_ASSIGN(const inspect::GraphOptions options, graph_options(arguments));
  const std::vector<std::string> libraries = arguments.values("LIB");
  DLGRAFT_TRY_ASSIGN(const bool is_ok, !arguments.has("--json") ? print_each(arguments, options)
                                       : libraries.size() > 1   ? report_several(libraries, options)
                                                                : report_one(libraries.front(), options));
  return is_ok ? exit_success : exit_failure;
}

}  // namespace

Command deps_command() {
  return {.name = "deps",
          .summary = "Show the tree of dependencies, and how each was found",
          .description =
              "Shows what a library or a program needs, with the rule that found each file, or everywhere that it was "
              "sought. None of its code runs. Each file is judged on its own. The exit status is 1 if one cannot be "
              "read, or a required library is missing.",
          .parameters = with_options(
              option::for_reading,
              {library_operand(Occurs::at_least_once),
               {.name = "--compact", .help = "Show each library once, by its name alone"},
               {.name = "--list", .help = "Print only the files' paths, each once, in the order of loading"}}),
          .examples = {{"dlgraft deps libcurl.so.4", "Show the files that would be loaded with libcurl"},
                       {"dlgraft deps ./plugin.so --sysroot /usr/aarch64-linux-gnu", "The same for a cross build"},
                       {"dlgraft deps plugins/*.so --list", "List every file that some plugins take"}},
          .run = run_deps};
}

}  // namespace dlgraft::cli
