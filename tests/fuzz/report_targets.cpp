// The target that makes the offline reports.
#include "cli/explain/page.h"
#include "cli/explain/report.h"
#include "cli/explain/text.h"
#include "fuzz/targets.h"
#include "inspect/check.h"
#include "inspect/explain/explain.h"
#include "inspect/symbol_listing.h"

namespace dlgraft::fuzz {
namespace {

using inspect::explain::Explanation;

void list_symbols(Bytes input, const inspect::Graph* graph) {
  std::vector<std::byte> copy(input.data(), input.data() + input.size());
  const auto file = inspect::ElfFile::open(copy);
  const auto tables = file ? inspect::list_symbols(*file, graph) : file.error();
  if (!tables) return;
  for (const inspect::ListedTable& table : *tables) {
    for (const inspect::ListedSymbol& symbol : table.symbols) {
      for (const std::string_view text : {symbol.name, symbol.version, symbol.library}) touch(text);
    }
  }
}

// In each of the command's forms.
void show(const inspect::Graph& graph, const Explanation& explanation) {
  constexpr size_t most_rows = 24;
  constexpr size_t most_followed = 3;
  std::vector<const inspect::explain::Row*> rows;
  const size_t stride = 1 + explanation.rows.size() / most_rows;
  for (size_t index = 0; index < explanation.rows.size(); index += stride) rows.push_back(&explanation.rows[index]);
  cli::print_heading(explanation);
  cli::print_summary(explanation);
  cli::print_rows(explanation, rows, true);
  std::string text;
  cli::JsonWriter json(text);
  json.object([&] { cli::write_rows(json, explanation, rows); });
  if (!cli::write_page(file_with({}).path_for_other_processes(), {&explanation, 1})) std::abort();

  const auto references = std::span(explanation.references);
  for (const auto& reference : references.last(std::min(references.size(), most_followed))) {
    const auto trails = inspect::explain::follow(graph, explanation, reference.name);
    if (!trails) continue;
    for (const inspect::explain::Trail& trail : *trails) cli::print_trail(explanation, trail, true);
    json.object([&] { cli::write_trails(json, explanation, *trails); });
  }
}

}  // namespace

bool explain(Bytes input) {
  const os::File file = file_with(input);
  const std::string path = concat("/proc/self/fd/", file.descriptor());
  // The sysroot keeps the machine's own libraries out of it.
  const inspect::GraphOptions options{.search_folders = {"dependencies/native", "dependencies/foreign"},
                                      .sysroot = "/proc/self/cwd/dependencies"};
  inspect::check(path, options);
  const auto graph = inspect::Graph::read(path, options);
  list_symbols(input, graph ? graph->get() : nullptr);
  const auto explanation = graph ? inspect::explain::explain(**graph) : graph.error();
  if (explanation) show(**graph, *explanation);
  return static_cast<bool>(explanation);
}

}  // namespace dlgraft::fuzz
