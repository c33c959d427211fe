// What a loaded library costs: lookups, thread-local data and exceptions. Times are for one operation.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <stdexcept>
#include <thread>

#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

constexpr int alternations = 51;

Figures compare(const std::function<double()>& glibc, const std::function<double()>& dlgraft) {
  const auto times = alternate(alternations, {glibc, dlgraft});
  return {{"glibc_ns", times[0]}, {"ns", times[1]}, {"speedup", times[0] / times[1]}};
}

// Each thread does all of the work and times itself, so the result is what one caller sees.
double on_threads(int count, const std::function<void()>& work) {
  std::vector<double> times(static_cast<size_t>(count));
  std::vector<std::jthread> threads;
  threads.reserve(times.size());
  for (double& time : times) threads.emplace_back([&] { time = nanoseconds_of(work); });
  threads.clear();
  return median(times);
}

Figures measure_lookups(bool hits, int threads) {
  void* const handle = open_with_glibc("libcrypto.so.3");
  dlgraft_namespace* const space = dlgraft_namespace_new();
  dlgraft_options* const options = dlgraft_options_new();
  dlgraft_options_set_namespace(options, space);
  dlgraft_library* const library = open_with_dlgraft("libcrypto.so.3", options);
  std::vector<std::string> names;
  const auto add_name = [](const dlgraft_export* symbol, void* list) {
    if (symbol->is_function) static_cast<std::vector<std::string>*>(list)->emplace_back(symbol->name);
    return true;
  };
  dlgraft_list_exports(library, add_name, &names);
  // The table's own order would make every lookup land beside the last.
  std::ranges::sort(names);
  for (std::string& name : names) name += hits ? "" : "_x";
  const auto timed = [&](const auto& look_up) {
    return [&, look_up] {
      constexpr int passes = 8;
      const auto work = [&] {
        for (int pass = 0; pass < passes; ++pass) {
          for (const std::string& name : names) {
            if ((look_up(name.c_str()) != nullptr) != hits) std::abort();
          }
        }
      };
      return on_threads(threads, work) / static_cast<double>(passes * names.size());
    };
  };
  return compare(timed([&](const char* name) { return dlsym(handle, name); }),
                 timed([&](const char* name) { return dlgraft_get_symbol(library, name, nullptr); }));
}

// dlgraft goes first, or it would take glibc's copy for the host's.
template <typename Function>
std::pair<Function*, Function*> from_both(const std::string& plugin, const char* name) {
  const std::string path = output_path("bench/files/" + plugin);
  void* const ours = dlgraft_get_symbol(open_with_dlgraft(path), name, nullptr);
  void* const theirs = dlsym(open_with_glibc(path), name);
  if (ours == nullptr || ours == theirs) throw std::runtime_error("the two loaders do not have a copy each");
  return {reinterpret_cast<Function*>(theirs), reinterpret_cast<Function*>(ours)};
}

Figures measure_tls(const std::string& plugin) {
  constexpr long accesses = 1'000'000;
  const auto timed = [](void (*run)(long)) {
    return [run] { return nanoseconds_of([&] { run(accesses); }) / accesses; };
  };
  const auto [theirs, ours] = from_both<void(long)>(plugin, "run");
  return compare(timed(theirs), timed(ours));
}

double time_throws(void (*throw_through)(int)) {
  constexpr int throws = 500;
  const auto work = [&] {
    for (int count = 0; count < throws; ++count) {
      try {
        throw_through(3);
      } catch (int value) {
        benchmark::DoNotOptimize(value);
      }
    }
  };
  return nanoseconds_of(work) / throws;
}

Figures measure_plugin_throws() {
  const auto functions = from_both<void(int)>("throw.so", "throw_through");
  return compare([&] { return time_throws(functions.first); }, [&] { return time_throws(functions.second); });
}

// Throws that stay in code of the system loader's, in a process with and without dlgraft at work.
Figures measure_host_throws() {
  const auto timed = [](bool uses_dlgraft) {
    return [uses_dlgraft] {
      return in_child([&] {
               if (uses_dlgraft) open_with_dlgraft(output_path("bench/files/plugin.so"));
               auto* function = reinterpret_cast<void (*)(int)>(
                   dlsym(open_with_glibc(output_path("bench/files/throw.so")), "throw_through"));
               return alternate(3, {[&] { return time_throws(function); }});
             })
          .front();
    };
  };
  return compare(timed(false), timed(true));
}

}  // namespace

void add_running_benchmarks() {
  // First, while this process has yet to call dlgraft.
  add_benchmark("throw/in_the_host", measure_host_throws);
  add_benchmark("throw/through_a_plugin", measure_plugin_throws);
  add_benchmark("tls/tls_get_addr", [] { return measure_tls("tls_call.so"); });
  add_benchmark("tls/descriptor", [] { return measure_tls("tls_descriptor.so"); });
  add_benchmark("lookup/hit", [] { return measure_lookups(true, 1); });
  add_benchmark("lookup/miss", [] { return measure_lookups(false, 1); });
  add_benchmark("lookup/hit_two_threads", [] { return measure_lookups(true, 2); });
  add_benchmark("lookup/miss_two_threads", [] { return measure_lookups(false, 2); });
}

}  // namespace dlgraft::bench
