#include "cli/bench/report.h"

#include <algorithm>

#include "cli/json.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

using Align = Table::Align;

constexpr size_t most_libraries_shown = 12;
constexpr double widest_bar = 24;

// Rounds without libm, which the command must not link.
uint64_t whole(double value) { return (static_cast<uint64_t>(std::max(value, 0.0) * 2) + 1) / 2; }
std::string time_text(double nanoseconds) { return duration_text(whole(nanoseconds)); }

std::string ratio_text(double ratio) {
  const uint64_t hundredths = whole(ratio * 100);
  return concat(hundredths / 100, ".", concat(100 + hundredths % 100).substr(1), "x");
}

std::string bar(double value, double largest) {
  constexpr std::string_view eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const uint64_t length = largest > 0 ? whole(value / largest * widest_bar * 8) : 0;
  std::string text;
  for (uint64_t count = 0; count < length / 8; ++count) text += "█";
  return styled(concat(text, eighths[length % 8]), Style::cyan);
}

void print_totals(const Measurement& measurement, bool has_call) {
  Table table({{""},
               {"Median", Align::right},
               {"Middle half"},
               {"Speed", Align::right},
               {"Faults", Align::right},
               {"Dirty memory", Align::right},
               {has_call ? "To first call" : "", Align::right}});
  for (const Contender loader : contenders) {
    const auto& cost = measurement[loader];
    if (!cost) continue;
    const auto speedup = measurement.speedup(loader);
    table.add({std::string(name_of(loader)), time_text(cost->load_ns.median),
               concat(time_text(cost->load_ns.low), " to ", time_text(cost->load_ns.high)),
               speedup ? ratio_text(*speedup) : "", concat(whole(cost->page_faults)),
               size_text(whole(cost->dirty_bytes)), has_call ? time_text(cost->first_call_ns) : ""});
  }
  table.print("  ");
  for (const Contender loader : contenders) {
    if (const auto& problem = measurement.problem_of(loader))
      print("  ", name_of(loader), ": ", indented(problem->message, "    "), "\n");
  }
}

struct BarRow {
  std::string title;
  double plain_ns;
  std::optional<double> prepared_ns;
};

void print_bars(std::string heading, std::span<const BarRow> rows) {
  if (rows.empty()) return;
  double largest = 0;
  for (const BarRow& row : rows) largest = std::max({largest, row.plain_ns, row.prepared_ns.value_or(0)});
  const bool has_prepared = rows.front().prepared_ns.has_value();
  Table table(
      {{std::move(heading)}, {"dlgraft", Align::right}, {""}, {has_prepared ? "prepared" : "", Align::right}, {""}});
  for (const BarRow& row : rows) {
    table.add({row.title, time_text(row.plain_ns), bar(row.plain_ns, largest),
               row.prepared_ns ? time_text(*row.prepared_ns) : "", bar(row.prepared_ns.value_or(0), largest)});
  }
  print("\n");
  table.print("  ");
}

void print_parts(const LoadCost& plain, const std::optional<LoadCost>& prepared) {
  std::vector<BarRow> rows;
  for (size_t phase = 0; phase < phase_names.size(); ++phase) {
    rows.push_back({std::string(phase_names[phase]), plain.phases_ns()[phase],
                    prepared ? std::optional(prepared->phases_ns()[phase]) : std::nullopt});
  }
  print_bars("Phase", rows);
  rows.clear();
  for (size_t index = 0; index < plain.libraries.size(); ++index) {
    const bool is_prepared = prepared && index < prepared->libraries.size();
    rows.push_back({printable(file_name_of(plain.libraries[index].path)), plain.libraries[index].total_ns(),
                    is_prepared ? std::optional(prepared->libraries[index].total_ns()) : std::nullopt});
  }
  std::ranges::sort(rows, std::greater(), &BarRow::plain_ns);
  if (const size_t count = rows.size(); count > most_libraries_shown) {
    BarRow& rest = rows[most_libraries_shown - 1];
    for (const BarRow& row : std::span(rows).subspan(most_libraries_shown)) {
      rest.plain_ns += row.plain_ns;
      if (rest.prepared_ns) *rest.prepared_ns += row.prepared_ns.value_or(0);
    }
    rest.title = concat(count - most_libraries_shown + 1, " others");
    rows.resize(most_libraries_shown);
  }
  print_bars("Library", rows);
}

void write_names(JsonWriter& json, std::string_view field, const std::vector<std::string>& names) {
  json.array(field, [&] {
    for (const std::string& name : names) json.value(name);
  });
}

void write_phases(JsonWriter& json, const PhaseTimes& times) {
  json.object("phases_ns", [&] {
    for (size_t phase = 0; phase < times.size(); ++phase) json.field(phase_names[phase], whole(times[phase]));
  });
}

void write_cost(JsonWriter& json, const Measurement& measurement, Contender loader, const LoadCost& cost,
                bool has_call) {
  json.field("median_ns", whole(cost.load_ns.median));
  json.field("lower_quartile_ns", whole(cost.load_ns.low));
  json.field("upper_quartile_ns", whole(cost.load_ns.high));
  json.field("speedup", measurement.speedup(loader));
  json.field("first_call_ns", has_call ? std::optional(whole(cost.first_call_ns)) : std::nullopt);
  json.field("page_faults", whole(cost.page_faults));
  json.field("private_dirty_bytes", whole(cost.dirty_bytes));
  if (loader == Contender::glibc) return;
  write_phases(json, cost.phases_ns());
  json.array("libraries", [&] {
    for (const LibraryCost& library : cost.libraries) {
      json.object([&] {
        json.field("path", library.path);
        write_phases(json, library.phases_ns);
      });
    }
  });
}

// A process for each library that was asked for, and in it a thread for each loader.
class TraceWriter {
 public:
  explicit TraceWriter(JsonWriter& json) : json_(json) {}

  void write(const Measurement& measurement) {
    ++process_;
    name("process_name", measurement.subject.title);
    for (const Contender loader : contenders) {
      const auto& cost = measurement[loader];
      if (!cost) continue;
      thread_ = static_cast<unsigned>(loader) + 1;
      name("thread_name", name_of(loader));
      if (cost->libraries.empty()) slice("dlopen", 0, cost->load_ns.median);
      write_phases(*cost);
    }
  }

 private:
  // The medians, laid end to end by phase.
  void write_phases(const LoadCost& cost) {
    uint64_t time = 0;
    for (size_t phase = 0; phase < phase_names.size() && !cost.libraries.empty(); ++phase) {
      uint64_t length = 0;
      for (const LibraryCost& library : cost.libraries) length += whole(library.phases_ns[phase]);
      slice(phase_names[phase], time, static_cast<double>(length));
      for (const LibraryCost& library : cost.libraries) {
        slice(file_name_of(library.path), time, static_cast<double>(whole(library.phases_ns[phase])));
        time += whole(library.phases_ns[phase]);
      }
    }
  }

  void event(std::string_view title, std::string_view kind, JsonWriter::Body rest) {
    json_.object([&] {
      json_.field("name", title);
      json_.field("ph", kind);
      json_.field("pid", process_);
      json_.field("tid", thread_);
      rest();
    });
  }

  void name(std::string_view what, std::string_view text) {
    event(what, "M", [&] { json_.object("args", [&] { json_.field("name", text); }); });
  }

  void slice(std::string_view title, uint64_t start_ns, double length_ns) {
    event(title, "X", [&] {
      json_.field("ts", static_cast<double>(start_ns) / 1000);
      json_.field("dur", length_ns / 1000);
    });
  }

  JsonWriter& json_;
  unsigned process_ = 0;
  unsigned thread_ = 1;
};

}  // namespace

void print_measurement(const Measurement& measurement, const MeasureSettings& settings) {
  const size_t count = measurement.subject.libraries.size();
  print(styled(printable(measurement.subject.title), Style::bold), ": first load",
        count == 1 ? "" : concat(" of ", count, " libraries"), settings.has_namespace ? " into a new namespace" : "",
        " in a fresh process", settings.host.empty() ? "" : concat(" of ", Untrusted{settings.host}), ", ",
        counted(settings.runs, "run"), " each, ", settings.is_cold ? "cold" : "warm", " page cache\n");
  print_totals(measurement, !settings.function.empty());
  if (const auto& plain = measurement[Contender::dlgraft]) print_parts(*plain, measurement[Contender::prepared]);
}

void print_measurements_as_json(std::span<const Measurement> measurements, const MeasureSettings& settings,
                                bool is_ok) {
  print_report(is_ok, [&](JsonWriter& json) {
    json.field("runs", settings.runs);
    json.field("page_cache", settings.is_cold ? "cold" : "warm");
    json.field("host", unless_empty(settings.host));
    json.field("namespace", settings.has_namespace ? "new" : "default");
    write_names(json, "global", settings.global_libraries);
    json.array("results", [&] {
      for (const Measurement& measurement : measurements) {
        json.object([&] {
          json.field("library", measurement.subject.title);
          write_names(json, "loaded", measurement.subject.libraries);
          for (const Contender loader : contenders) {
            json.object(name_of(loader), [&] {
              const auto& problem = measurement.problem_of(loader);
              json.field("problem", problem ? problem->message.c_str() : nullptr);
              if (const auto& cost = measurement[loader])
                write_cost(json, measurement, loader, *cost, !settings.function.empty());
            });
          }
        });
      }
    });
  });
}

std::string trace_of(std::span<const Measurement> measurements) {
  std::string text;
  JsonWriter json(text);
  TraceWriter writer(json);
  json.object([&] {
    json.array("traceEvents", [&] {
      for (const Measurement& measurement : measurements) writer.write(measurement);
    });
  });
  return text += '\n';
}

}  // namespace dlgraft::cli
