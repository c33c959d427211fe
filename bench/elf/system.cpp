#include "bench/elf/system.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>

#include "bench/elf/first_load.h"
#include "cli/os/programs.h"
#include "os/process.h"

namespace dlgraft::bench {
namespace {

namespace fs = std::filesystem;

// A quick library gets more rounds, as its times vary more. Five hundred libraries take about three minutes.
constexpr uint64_t fewest_rounds = 9;
constexpr uint64_t most_rounds = 45;
constexpr uint64_t ns_for_each_library = 330'000'000;

// As `make sweep` picks them.
bool is_elf_library(const fs::directory_entry& entry) {
  if (entry.is_symlink() || !entry.is_regular_file()) return false;
  std::string magic(4, '\0');
  std::ifstream(entry.path(), std::ios::binary).read(magic.data(), std::ssize(magic));
  return entry.path().filename().string().find(".so") != std::string::npos && magic == "\177ELF";
}

// By real path. ld.so.cache also has a link for the static linker, whose name is a prefix of the soname.
std::map<fs::path, std::string> cached_sonames() {
  const auto listing = os::run_for_results({"sh", "-c", "/sbin/ldconfig --print-cache >&3"});
  if (!listing || listing->status != 0) throw std::runtime_error("ldconfig cannot list ld.so.cache");
  std::map<fs::path, std::string> sonames;
  std::set<std::string_view> seen;  // a search takes the first entry of a name
  for (std::string_view lines = listing->output; !lines.empty();) {
    const std::string_view line = take_field(lines, "\n");  // <tab>NAME (ABI) => PATH
    const size_t arrow = line.find(" => ");
    if (arrow == std::string_view::npos) continue;
    const std::string_view name = line.substr(1, line.find(" (") - 1);
    if (!seen.insert(name).second) continue;
    std::string& soname = sonames[fs::weakly_canonical(line.substr(arrow + 4))];
    if (name.size() > soname.size()) soname = name;
  }
  return sonames;
}

std::optional<LeftOut> reason_to_leave_out(const cli::Measurement& measurement) {
  using cli::Obstacle;
  if (const auto& problem = measurement.problem_of(cli::Contender::glibc)) {
    if (problem->obstacle == Obstacle::refused) return LeftOut::refused_by_glibc;
    return problem->obstacle == Obstacle::hung ? LeftOut::hangs_process : LeftOut::ends_process;
  }
  for (const auto& problem : measurement.problems) {
    if (!problem) continue;
    if (problem->obstacle == Obstacle::already_loaded) return LeftOut::linked_to_probe;
    os::write_to_stderr(
        concat("Only glibc loads ", Untrusted{measurement.subject.title}, ": ", problem->message, "\n"));
    return LeftOut::fails_with_dlgraft;
  }
  return std::nullopt;
}

Figures measure_system_library(const std::string& name) {
  cli::MeasureSettings settings = probe_settings(most_rounds);
  settings.has_details = false;
  settings.discards_errors = true;
  const uint64_t deadline_ns = os::monotonic_ns() + ns_for_each_library;
  const auto measurement = cli::measure_first_load(cli::Subject::of(name), settings, [&](uint64_t rounds_done) {
    const bool has_uneven_order = rounds_done % cli::contenders.size() != 0;
    return rounds_done < fewest_rounds || has_uneven_order || os::monotonic_ns() < deadline_ns;
  });
  if (!measurement) throw std::runtime_error(measurement.error().message);
  if (const auto reason = reason_to_leave_out(*measurement))
    return {{"ns", 0}, {"left_out", static_cast<int>(*reason)}};
  return figures_of(*measurement);
}

}  // namespace

void add_system_benchmarks() {
  const auto sonames = cached_sonames();
  std::vector<fs::directory_entry> entries(fs::directory_iterator(fs::canonical(system_folder())), {});
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (!is_elf_library(entry)) continue;
    const auto soname = sonames.find(entry.path());
    const std::string name = soname != sonames.end() ? soname->second : entry.path().string();
    add_benchmark(concat("system/", file_name_of(name)), [name] { return measure_system_library(name); });
  }
}

}  // namespace dlgraft::bench
