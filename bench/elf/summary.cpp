// The results as Markdown tables.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/text.h"
#include "bench/elf/harness.h"
#include "bench/elf/system.h"

namespace dlgraft::bench {
namespace {

// Two medians of the same work differ by about this much.
constexpr double noise = 1.05;

using Cells = std::vector<std::string>;

std::string fixed(double value, int decimals, const char* unit = "") {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f%s", decimals, value, unit);
  return text;
}

std::string time_text(double ns) {
  if (ns < 1e3) return fixed(ns, ns < 10 ? 2 : 0, " ns");
  return ns < 1e6 ? fixed(ns / 1e3, ns < 1e4 ? 2 : 0, " µs") : fixed(ns / 1e6, ns < 1e7 ? 2 : 1, " ms");
}

// The figure for glibc, for dlgraft and for a prepared image.
std::string triple(const Figures& figures, const std::string& name, std::string (*text)(double)) {
  return text(figures.at("glibc_" + name)) + " / " + text(figures.at(name)) + " / " +
         text(figures.at("prepared_" + name));
}

void print_row(const Cells& cells) {
  for (const std::string& cell : cells) std::printf("| %s ", cell.c_str());
  std::printf("|\n");
}

void print_heading(const Cells& titles) {
  std::printf("\n");
  print_row(titles);
  print_row(Cells(titles.size(), "---"));
}

// A file's name cannot end its cell, or start markup.
std::string name_cell(std::string_view name) {
  std::string cell;
  for (const char letter : printable(name)) {
    if (std::string_view("\\|`*<[&").find(letter) != std::string_view::npos) cell += '\\';
    cell += letter;
  }
  return cell;
}

// Those whose names start with `prefix`, without it.
Results under(const Results& results, const std::string& prefix) {
  Results found;
  for (const auto& [name, figures] : results) {
    if (name.starts_with(prefix)) found.emplace_back(name == prefix ? name : name.substr(prefix.size()), figures);
  }
  return found;
}

void print_table(const Results& rows, const Cells& titles, const std::function<Cells(const Figures&)>& cells_of) {
  if (!rows.empty()) print_heading(titles);
  for (const auto& [name, figures] : rows) {
    Cells cells = cells_of(figures);
    cells.insert(cells.begin(), name_cell(name));
    print_row(cells);
  }
}

Cells speeds(const Figures& of) {
  return {time_text(of.at("glibc_ns")), time_text(of.at("ns")), fixed(of.at("speedup"), 2),
          time_text(of.at("prepared_ns")), fixed(of.at("prepared_speedup"), 2)};
}

void print_speeds(const Results& rows, const std::string& title) {
  print_table(rows, {title, "glibc", "dlgraft", "Speed-up", "Prepared", "Speed-up"}, speeds);
}

// Between two rows, it lies on the line from one to the other.
double percentile(const Results& rows, const std::string& figure, double percent) {
  std::vector<double> values;
  for (const auto& [name, figures] : rows) values.push_back(figures.at(figure));
  std::ranges::sort(values);
  const double place = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - std::floor(place));
}

double geometric_mean(const Results& rows, const std::string& figure) {
  double logs = 0;
  for (const auto& [name, figures] : rows) logs += std::log(figures.at(figure));
  return std::exp(logs / static_cast<double>(rows.size()));
}

// "12 (2%)"
std::string share_text(const Results& rows, const std::function<bool(const Figures&)>& counts) {
  const auto count = std::ranges::count_if(rows, counts, &Results::value_type::second);
  return concat(count, " (", fixed(100.0 * static_cast<double>(count) / static_cast<double>(rows.size()), 0, "%)"));
}

void print_headline(const Results& timed) {
  print_heading({concat("Speed-up over ", timed.size(), " system libraries"), "Median", "Quartiles",
                 "10th and 90th percentile", "Slower than glibc"});
  for (const auto& row : {std::pair("First load", "speedup"), {"Prepared", "prepared_speedup"}}) {
    const auto at = [&](double percent) { return fixed(percentile(timed, row.second, percent), 2); };
    print_row({row.first, at(50), at(25) + " to " + at(75), at(10) + " to " + at(90),
               share_text(timed, [&](const Figures& of) { return of.at(row.second) < 1; })});
  }
  const auto slower_by = [&](double factor) {
    return share_text(timed, [&](const Figures& of) { return of.at("prepared_ns") > of.at("ns") * factor; });
  };
  print_heading({"With a warm cache folder", "Libraries"});
  print_row({"come from an image", share_text(timed, [](const Figures& of) { return of.at("from_image") != 0; })});
  print_row({"load slower than without one", slower_by(1)});
  print_row({concat("load more than ", fixed((noise - 1) * 100, 0, "%"), " slower"), slower_by(noise)});
}

void print_left_out(const Results& left_out) {
  constexpr std::pair<LeftOut, const char*> reasons[] = {
      {LeftOut::refused_by_glibc, "glibc cannot load it"},
      {LeftOut::linked_to_probe, "the probe has it already"},
      {LeftOut::ends_process, "its initialisers end the process"},
      {LeftOut::hangs_process, "its initialisers hang the process"},
      {LeftOut::fails_with_dlgraft, "glibc loads it, and dlgraft does not"}};
  print_heading({"Left out", "Libraries", "Which"});
  for (const auto& [reason, text] : reasons) {
    size_t count = 0;
    std::string names;
    for (const auto& [name, figures] : left_out) {
      if (figures.at("left_out") == static_cast<int>(reason)) append(names, count++ == 0 ? "" : ", ", name_cell(name));
    }
    print_row({text, concat(count), names});
  }
}

// A few libraries are all shown, and of many the slowest.
void print_system(const Results& libraries) {
  constexpr size_t most_shown = 10;
  Results timed;
  Results left_out;
  for (const auto& library : libraries) (library.second.contains("left_out") ? left_out : timed).push_back(library);
  if (!timed.empty()) print_headline(timed);
  if (!left_out.empty()) print_left_out(left_out);
  std::ranges::sort(timed, {}, [](const auto& row) { return row.second.at("speedup"); });
  const bool shows_all = timed.size() <= most_shown;
  timed.resize(std::min(timed.size(), most_shown));
  print_speeds(timed, shows_all ? "System library" : "The lowest speed-ups");
}

void print_folders(const Results& folders) {
  print_table(folders, {"Folder, in one process", "Plugins", "glibc", "dlgraft", "Speed-up", "Prepared", "Speed-up"},
              [](const Figures& of) {
                Cells cells = speeds(of);
                cells.insert(cells.begin(), fixed(of.at("plugins"), 0));
                return cells;
              });
}

void print_chosen_libraries(const Results& libraries) {
  if (libraries.empty()) return;
  print_speeds(libraries, "Library");
  print_row({"Geometric mean", "", "", fixed(geometric_mean(libraries, "speedup"), 2), "",
             fixed(geometric_mean(libraries, "prepared_speedup"), 2)});
  print_table(libraries, {"glibc / dlgraft / prepared", "Page faults", "Private dirty KiB", "To the first call"},
              [](const Figures& of) {
                return Cells{triple(of, "faults", [](double count) { return fixed(count, 0); }),
                             triple(of, "dirty", [](double bytes) { return fixed(bytes / 1024, 0); }),
                             triple(of, "call_ns", time_text)};
              });
}

void print_archives(const Results& archives) {
  print_table(archives,
              {"Archive", "dlgraft", "`cc -shared`, then dlopen", "Speed-up", "The same with lld", "Speed-up"},
              [](const Figures& of) {
                return Cells{time_text(of.at("ns")), time_text(of.at("glibc_ns")), fixed(of.at("speedup"), 1),
                             time_text(of.at("lld_ns")), fixed(of.at("lld_speedup"), 1)};
              });
  if (!archives.empty())
    std::printf("\nThe links have -Bsymbolic, without which an archive built with -fPIE is refused.\n");
}

void print_programs(const Results& programs) {
  print_table(under(programs, "import_numpy"), {"", "python3", "under dlgraft run", "with --cache"},
              [](const Figures& of) {
                return Cells{time_text(of.at("glibc_ns")), time_text(of.at("ns")), time_text(of.at("prepared_ns"))};
              });
  print_table(under(programs, "idle_child"), {"", "`sh -c :`", "with the preload library", "Added"},
              [](const Figures& of) {
                return Cells{time_text(of.at("glibc_ns")), time_text(of.at("ns")),
                             fixed((of.at("ns") / of.at("glibc_ns") - 1) * 100, 0, "%")};
              });
}

void print_scale(const Results& results) {
  print_table(under(results, "ten_thousand_plugins"),
              {"", "glibc, first 1,000", "last 1,000", "dlgraft, first 1,000", "last 1,000"}, [](const Figures& of) {
                return Cells{time_text(of.at("glibc_first_ns")), time_text(of.at("glibc_ns")),
                             time_text(of.at("first_ns")), time_text(of.at("ns"))};
              });
  print_table(under(results, "namespaces/"), {"Namespaces", "Time for each", "Memory for each"}, [](const Figures& of) {
    return Cells{time_text(of.at("ns")), fixed(of.at("bytes") / 1024, 1, " KiB")};
  });
}

}  // namespace

void print_summary(const Results& results) {
  print_system(under(results, "system/"));
  print_folders(under(results, "folder/"));
  print_speeds(under(results, "mesa/"), "Mesa, with LLVM");
  print_chosen_libraries(under(results, "first_load/"));
  print_speeds(under(results, "generated/"), "Generated library");
  print_archives(under(results, "archive/"));
  print_programs(under(results, "program/"));
  for (const auto& [prefix, title] :
       {std::pair("lookup/", "First lookup"), {"tls/", "Dynamic TLS"}, {"throw/", "Throw"}}) {
    print_table(under(results, prefix), {title, "glibc", "dlgraft", "Speed-up"}, [](const Figures& of) {
      return Cells{time_text(of.at("glibc_ns")), time_text(of.at("ns")), fixed(of.at("speedup"), 2)};
    });
  }
  print_scale(results);
}

}  // namespace dlgraft::bench
