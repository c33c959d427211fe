// What a loaded library costs: thread-local data and exceptions. Times are for one operation.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <stdexcept>

#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

constexpr int alternations = 51;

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
  return compare(alternations, timed(theirs), timed(ours));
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
  return compare(
      alternations, [&] { return time_throws(functions.first); }, [&] { return time_throws(functions.second); });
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
  return compare(alternations, timed(false), timed(true));
}

}  // namespace

void add_running_benchmarks() {
  // First, while this process has yet to call dlgraft.
  add_benchmark("throw/in_the_host", measure_host_throws);
  add_benchmark("throw/through_a_plugin", measure_plugin_throws);
  add_benchmark("tls/tls_get_addr", [] { return measure_tls("tls_call.so"); });
  add_benchmark("tls/descriptor", [] { return measure_tls("tls_descriptor.so"); });
}

}  // namespace dlgraft::bench
