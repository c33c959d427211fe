// What the benchmarks share. Each times dlgraft and glibc in alternation, and leaves its figures as counters, from
// which the summary is drawn.
#pragma once

#include <dlgraft/dlgraft.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace dlgraft::bench {

// Below the build's output folder.
std::string output_path(const std::string& relative);
// Where the system keeps its libraries.
const std::string& system_folder();

using Figures = std::map<std::string, double>;
// `measure` runs once, and throws std::runtime_error if it cannot measure. Its figure "ns" is shown as the time.
void add_benchmark(const std::string& name, std::function<Figures()> measure);

double nanoseconds_of(const std::function<void()>& work);
using Words = std::vector<std::string>;
// From the spawn to the end of the wait, with nothing else in the span: a shell's whole time is under a millisecond.
std::function<double()> timed_program(const Words& command, const Words& more_environment = {});
double median(std::vector<double> samples);
// The medians of `rounds` calls of each, made in turn, as "glibc_ns" and "ns", and their ratio as "speedup".
Figures compare(int rounds, const std::function<double()>& glibc, const std::function<double()>& dlgraft);
// The medians of `rounds` calls of each, made in turn.
std::vector<double> alternate(int rounds, const std::vector<std::function<double()>>& contenders);
// Runs `work` in a child, so that what it loads goes with it.
std::vector<double> in_child(const std::function<std::vector<double>()>& work);

// Both throw if the load fails.
void* open_with_glibc(const std::string& name);
dlgraft_library* open_with_dlgraft(const std::string& name, const dlgraft_options* options = nullptr);

void add_system_benchmarks();
void add_first_load_benchmarks();
void add_archive_benchmarks();
void add_program_benchmarks();
void add_running_benchmarks();
void add_lookup_benchmarks();
void add_scale_benchmarks();

using Results = std::vector<std::pair<std::string, Figures>>;
void print_summary(const Results& results);

}  // namespace dlgraft::bench
