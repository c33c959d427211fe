// The results as Markdown tables, and beside the targets.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

// A library this close to glibc's time is exempt from the floors.
constexpr double near_ns = 30'000;

struct SpeedupTarget {
  const char* benchmark;
  const char* title;
  int least;
};
constexpr SpeedupTarget speedup_targets[] = {
    {"lookup/hit", "Lookup that hits", 4},
    {"lookup/miss", "Lookup that misses", 4},
    {"lookup/hit_two_threads", "Lookup that hits, on two threads", 4},
    {"lookup/miss_two_threads", "Lookup that misses, on two threads", 4},
    {"tls/tls_get_addr", "Dynamic TLS, by a call", 1},
    {"tls/descriptor", "Dynamic TLS, by a descriptor", 1},
    {"throw/through_a_plugin", "A throw through a plugin", 1},
};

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

class Summary {
 public:
  explicit Summary(const Results& results) : results_(results) {}

  void print() const {
    const auto speeds = [](const Figures& of) {
      return Cells{time_text(of.at("glibc_ns")), time_text(of.at("ns")), fixed(of.at("speedup"), 2),
                   time_text(of.at("prepared_ns")), fixed(of.at("prepared_speedup"), 2)};
    };
    table("first_load/", {"Library", "glibc", "dlgraft", "Speed-up", "Prepared", "Speed-up"}, speeds);
    table("first_load/", {"glibc / dlgraft / prepared", "Page faults", "Private dirty KiB", "To the first call"},
          [](const Figures& of) {
            return Cells{triple(of, "faults", [](double count) { return fixed(count, 0); }),
                         triple(of, "dirty", [](double bytes) { return fixed(bytes / 1024, 0); }),
                         triple(of, "call_ns", time_text)};
          });
    table("generated/", {"Generated library", "glibc", "dlgraft", "Speed-up", "Prepared", "Speed-up"}, speeds);
    for (const auto& [prefix, title] : {std::pair("lookup/", "Lookup"), {"tls/", "Dynamic TLS"}, {"throw/", "Throw"}}) {
      table(prefix, {title, "glibc", "dlgraft", "Speed-up"}, [](const Figures& of) {
        return Cells{time_text(of.at("glibc_ns")), time_text(of.at("ns")), fixed(of.at("speedup"), 2)};
      });
    }
    table("ten_thousand_plugins", {"", "glibc, first 1,000", "last 1,000", "dlgraft, first 1,000", "last 1,000"},
          [](const Figures& of) {
            return Cells{time_text(of.at("glibc_first_ns")), time_text(of.at("glibc_ns")), time_text(of.at("first_ns")),
                         time_text(of.at("ns"))};
          });
    table("namespaces/", {"Namespaces", "Time for each", "Memory for each"}, [](const Figures& of) {
      return Cells{time_text(of.at("ns")), fixed(of.at("bytes") / 1024, 1, " KiB")};
    });
    table("import_numpy", {"", "python3", "under dlgraft run", "with --cache"}, [](const Figures& of) {
      return Cells{time_text(of.at("glibc_ns")), time_text(of.at("ns")), time_text(of.at("prepared_ns"))};
    });
    print_targets();
  }

 private:
  Results under(const std::string& prefix) const {
    Results found;
    for (const auto& [name, figures] : results_) {
      if (name.starts_with(prefix)) found.emplace_back(name == prefix ? name : name.substr(prefix.size()), figures);
    }
    return found;
  }

  void table(const std::string& prefix, const Cells& titles,
             const std::function<Cells(const Figures&)>& cells_of) const {
    const Results rows = under(prefix);
    if (!rows.empty()) print_heading(titles);
    for (const auto& [name, figures] : rows) {
      Cells cells = cells_of(figures);
      cells.insert(cells.begin(), name);
      print_row(cells);
    }
  }

  static void target(const std::string& measure, const std::string& wanted, double figure, bool is_met) {
    print_row({measure, wanted, fixed(figure, 2), is_met ? "yes" : "NO"});
  }

  void print_load_targets(const std::string& title, const std::string& prefix, double mean_wanted, double floor) const {
    const Results rows = under("first_load/");
    if (rows.empty()) return;
    double logs = 0;
    double lowest = INFINITY;
    for (const auto& [name, figures] : rows) {
      const double speedup = figures.at(prefix + "speedup");
      logs += std::log(speedup);
      if (std::abs(figures.at(prefix + "ns") - figures.at("glibc_ns")) > near_ns) lowest = std::min(lowest, speedup);
    }
    const double mean = std::exp(logs / static_cast<double>(rows.size()));
    target(title + ", geometric mean", fixed(mean_wanted, 1, " or more"), mean, mean >= mean_wanted);
    target(title + ", slowest not within 30 µs of glibc", fixed(floor, 1, " or more"), lowest, lowest >= floor);
  }

  void print_targets() const {
    print_heading({"Measure", "Target", "Figure", "Met"});
    print_load_targets("First load", "", 1.4, 0.9);
    print_load_targets("Prepared load", "prepared_", 4, 1);
    for (const auto& [benchmark, title, least] : speedup_targets) {
      const auto result = std::ranges::find(results_, benchmark, &Results::value_type::first);
      if (result == results_.end()) continue;
      const double speedup = result->second.at("speedup");
      target(title, fixed(least, 0, " or more"), speedup, speedup >= least);
    }
    for (const auto& [name, figures] : under("ten_thousand_plugins")) {
      const double growth = figures.at("ns") / figures.at("first_ns");
      target("10,000 plugins, last thousand over first", "1.5 or less", growth, growth <= 1.5);
    }
    for (const auto& [name, figures] : under("first_load/libLLVM")) {
      const double share = figures.at("prepared_dirty") / figures.at("glibc_dirty");
      target("Dirty memory of a prepared libLLVM, over glibc's", "0.5 or less", share, share <= 0.5);
    }
  }

  const Results& results_;
};

}  // namespace

void print_summary(const Results& results) { Summary(results).print(); }

}  // namespace dlgraft::bench
