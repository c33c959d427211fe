// Whether a load costs more for all that is loaded already.
#include <filesystem>
#include <fstream>

#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

constexpr int plugin_count = 10'000;
constexpr int batch = 1'000;

std::string plugin_copy(int index) { return output_path("bench/files/many/" + std::to_string(index) + ".so"); }

// The time for one load, in the first batch and in the last.
std::vector<double> load_many(const std::function<void(const std::string&)>& load) {
  return in_child([&] {
    std::vector<double> batches;
    for (int start = 0; start < plugin_count; start += batch) {
      const auto work = [&] {
        for (int index = start; index < start + batch; ++index) load(plugin_copy(index));
      };
      batches.push_back(nanoseconds_of(work) / batch);
    }
    return std::vector{batches.front(), batches.back()};
  });
}

Figures measure_many_plugins() {
  std::filesystem::create_directories(output_path("bench/files/many"));
  for (int index = 0; index < plugin_count; ++index) {
    std::filesystem::copy(output_path("bench/files/plugin.so"), plugin_copy(index),
                          std::filesystem::copy_options::update_existing);
  }
  const auto glibc = load_many(open_with_glibc);
  std::vector<double> first;
  std::vector<double> last;
  for (int round = 0; round < 5; ++round) {
    const auto times = load_many([](const std::string& path) { open_with_dlgraft(path); });
    first.push_back(times[0]);
    last.push_back(times[1]);
  }
  return {{"glibc_first_ns", glibc[0]}, {"glibc_ns", glibc[1]}, {"first_ns", median(first)}, {"ns", median(last)}};
}

// Pages that instances share count once.
double proportional_memory() {
  std::ifstream rollup("/proc/self/smaps_rollup");
  double bytes = 0;
  for (std::string word; rollup >> word;) {
    double kibibytes = 0;
    if ((word == "Pss_Anon:" || word == "Pss_File:") && rollup >> kibibytes) bytes += kibibytes * 1024;
  }
  return bytes;
}

void load_instance(const std::string& path) {
  dlgraft_namespace* const space = dlgraft_namespace_new();
  dlgraft_options* const options = dlgraft_options_new();
  dlgraft_options_set_namespace(options, space);
  open_with_dlgraft(path, options);
  dlgraft_options_free(options);
  dlgraft_namespace_free(space);
}

Figures measure_namespaces(int count) {
  const std::string path = output_path("bench/files/plugin.so");
  std::vector<double> times;
  std::vector<double> sizes;
  for (int round = 0; round < 15; ++round) {
    const auto figures = in_child([&] {
      // What only the first pays, such as the code pages, is no cost of an instance.
      load_instance(path);
      proportional_memory();
      const double before = proportional_memory();
      const double time = nanoseconds_of([&] {
        for (int index = 0; index < count; ++index) load_instance(path);
      });
      return std::vector{time / count, (proportional_memory() - before) / count};
    });
    times.push_back(figures[0]);
    sizes.push_back(figures[1]);
  }
  return {{"ns", median(times)}, {"bytes", median(sizes)}};
}

}  // namespace

void add_scale_benchmarks() {
  add_benchmark("ten_thousand_plugins", measure_many_plugins);
  for (const int count : {10, 100, 1000}) {
    add_benchmark("namespaces/" + std::to_string(count), [count] { return measure_namespaces(count); });
  }
}

}  // namespace dlgraft::bench
