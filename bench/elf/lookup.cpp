// The first lookup of each name, as a host makes it: once, in a library that a new process has just loaded.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <stdexcept>
#include <thread>

#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

constexpr const char* looked_up_library = "libcrypto.so.3";
constexpr int lookup_rounds = 101;

enum class Outcome : bool { miss, hit };

// Shuffled, since the table's own order would make every lookup land beside the last. The library is read in a
// namespace, where no child's load finds it.
std::vector<std::string> names_to_seek(Outcome outcome) {
  dlgraft_namespace* const space = dlgraft_namespace_new();
  dlgraft_options* const options = dlgraft_options_new();
  dlgraft_options_set_namespace(options, space);
  dlgraft_library* const library = open_with_dlgraft(looked_up_library, options);
  std::vector<std::string> names;
  const auto add_name = [](const dlgraft_export* symbol, void* list) {
    if (symbol->is_function) static_cast<std::vector<std::string>*>(list)->emplace_back(symbol->name);
    return true;
  };
  dlgraft_list_exports(library, add_name, &names);
  dlgraft_free_library(library);
  dlgraft_options_free(options);
  dlgraft_namespace_free(space);
  std::ranges::shuffle(names, std::mt19937());
  // Copied in their new order, so that reading the names themselves costs little.
  std::vector<std::string> copies;
  copies.reserve(names.size());
  for (const std::string& name : names) copies.push_back(outcome == Outcome::hit ? name : name + "_x");
  return copies;
}

// The threads share the names out, and start together. It gives the time of one lookup as a thread sees it.
template <typename LookUp>
double time_lookups(const std::vector<std::string>& names, Outcome outcome, size_t thread_count, LookUp look_up) {
  const size_t share = names.size() / thread_count;
  std::vector<double> times(thread_count);
  std::atomic<size_t> waiting = thread_count;
  std::atomic<bool> has_wrong_answer = false;
  const auto work = [&](size_t thread) {
    // It spins, as waking a thread can take as long as all of the lookups.
    for (--waiting; waiting != 0;) continue;
    times[thread] = nanoseconds_of([&] {
      for (size_t index = thread * share; index < (thread + 1) * share; ++index) {
        if ((look_up(names[index].c_str()) != nullptr) != (outcome == Outcome::hit)) has_wrong_answer = true;
      }
    });
  };
  std::vector<std::jthread> others;
  for (size_t thread = 1; thread < thread_count; ++thread) others.emplace_back(work, thread);
  work(0);
  others.clear();
  if (has_wrong_answer) throw std::runtime_error("a lookup gave the wrong answer");
  return median(times) / static_cast<double>(share);
}

Figures measure_lookups(Outcome outcome, size_t threads) {
  const std::vector<std::string> names = names_to_seek(outcome);
  const auto with_glibc = [&] {
    void* const handle = open_with_glibc(looked_up_library);
    return std::vector{time_lookups(names, outcome, threads, [=](const char* name) { return dlsym(handle, name); })};
  };
  const auto with_dlgraft = [&] {
    dlgraft_library* const library = open_with_dlgraft(looked_up_library);
    return std::vector{time_lookups(names, outcome, threads,
                                    [=](const char* name) { return dlgraft_get_symbol(library, name, nullptr); })};
  };
  return compare(
      lookup_rounds, [&] { return in_child(with_glibc).front(); }, [&] { return in_child(with_dlgraft).front(); });
}

}  // namespace

void add_lookup_benchmarks() {
  add_benchmark("lookup/hit", [] { return measure_lookups(Outcome::hit, 1); });
  add_benchmark("lookup/miss", [] { return measure_lookups(Outcome::miss, 1); });
  add_benchmark("lookup/hit_two_threads", [] { return measure_lookups(Outcome::hit, 2); });
  add_benchmark("lookup/miss_two_threads", [] { return measure_lookups(Outcome::miss, 2); });
}

}  // namespace dlgraft::bench
