#include "bench/elf/harness.h"

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "cli/bench/measure.h"
#include "os/descriptor.h"
#include "os/process.h"

namespace dlgraft::bench {
namespace {

std::string output_folder;
std::string library_folder;
Results results;
bool has_failed = false;

// Names each benchmark on standard error as it ends, which leaves standard output to the tables.
class ProgressReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) os::write_to_stderr(concat("Measured ", Untrusted{run.run_name.function_name}, "\n"));
  }
};

}  // namespace

std::string output_path(const std::string& relative) { return output_folder + "/" + relative; }
const std::string& system_folder() { return library_folder; }

void add_benchmark(const std::string& name, std::function<Figures()> measure) {
  const auto body = [name, measure = std::move(measure)](benchmark::State& state) {
    for ([[maybe_unused]] const auto iteration : state) {
      try {
        const Figures& figures = results.emplace_back(name, measure()).second;
        state.SetIterationTime(figures.at("ns") / 1e9);
        for (const auto& [figure, value] : figures) state.counters[figure] = value;
      } catch (const std::runtime_error& error) {
        has_failed = true;
        os::write_to_stderr(concat(Untrusted{name}, " FAILED: ", error.what(), "\n"));
        state.SkipWithError(error.what());
      }
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime()->Unit(benchmark::kMicrosecond);
}

double nanoseconds_of(const std::function<void()>& work) {
  const uint64_t start = os::monotonic_ns();
  work();
  return static_cast<double>(os::monotonic_ns() - start);
}

std::function<double()> timed_program(const Words& command, const Words& more_environment) {
  return [=] {
    std::vector<char*> arguments;
    std::vector<char*> environment;
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    for (char** variable = environ; *variable != nullptr; ++variable) environment.push_back(*variable);
    for (const std::string& variable : more_environment) environment.push_back(const_cast<char*>(variable.c_str()));
    arguments.push_back(nullptr);
    environment.push_back(nullptr);
    int status = -1;
    const double time = nanoseconds_of([&] {
      pid_t child = 0;
      if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environment.data()) == 0)
        waitpid(child, &status, 0);
    });
    if (status != 0) throw std::runtime_error(command.front() + " failed on " + command.back());
    return time;
  };
}

double median(std::vector<double> samples) { return cli::Spread::of(std::move(samples)).median; }

std::vector<double> alternate(int rounds, const std::vector<std::function<double()>>& contenders) {
  std::vector<std::vector<double>> samples(contenders.size());
  while (rounds-- > 0) {
    for (size_t index = 0; index < contenders.size(); ++index) samples[index].push_back(contenders[index]());
  }
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

Figures compare(int rounds, const std::function<double()>& glibc, const std::function<double()>& dlgraft) {
  const auto times = alternate(rounds, {glibc, dlgraft});
  return {{"glibc_ns", times[0]}, {"ns", times[1]}, {"speedup", times[0] / times[1]}};
}

std::vector<double> in_child(const std::function<std::vector<double>()>& work) {
  auto pipe = os::open_pipe();
  if (!pipe) throw std::runtime_error(pipe.error().message);
  const pid_t child = fork();
  if (child == 0) {
    try {
      const std::vector<double> figures = work();
      _exit((*pipe)[1].write_all(std::as_bytes(std::span(figures))) ? 0 : 1);
    } catch (const std::runtime_error& error) {
      os::write_to_stderr(concat(error.what(), "\n"));
      _exit(1);
    }
  }
  (*pipe)[1] = os::File();
  const auto bytes = (*pipe)[0].read_rest(size_t{1} << 20);
  int status = -1;
  waitpid(child, &status, 0);
  if (!bytes || status != 0) throw std::runtime_error("the measuring process failed");
  std::vector<double> figures(bytes->size() / sizeof(double));
  std::memcpy(figures.data(), bytes->data(), figures.size() * sizeof(double));
  return figures;
}

void* open_with_glibc(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_NOW);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  return handle;
}

dlgraft_library* open_with_dlgraft(const std::string& name, const dlgraft_options* options) {
  dlgraft_error* error = nullptr;
  dlgraft_library* library = dlgraft_load_library(name.c_str(), options, &error);
  if (library == nullptr) throw std::runtime_error(dlgraft_error_message(error));
  return library;
}

}  // namespace dlgraft::bench

// dlgraft-benchmarks OUTPUT_FOLDER SYSTEM_FOLDER [Google Benchmark's options], with absolute paths
int main(int count, char** words) {
  using namespace dlgraft::bench;
  benchmark::Initialize(&count, words);
  if (count != 3) return 2;
  output_folder = words[1];
  library_folder = words[2];
  try {
    // Some libraries' initialisers leave files in the current folder.
    std::filesystem::create_directories(output_path("bench/scratch"));
    std::filesystem::current_path(output_path("bench/scratch"));
    add_system_benchmarks();
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  add_first_load_benchmarks();
  add_archive_benchmarks();
  add_program_benchmarks();
  add_running_benchmarks();
  add_lookup_benchmarks();
  add_scale_benchmarks();
  ProgressReporter progress;
  benchmark::RunSpecifiedBenchmarks(&progress);
  print_summary(results);
  return has_failed ? 1 : 0;
}
