// First loads in fresh processes, as `dlgraft bench` measures them.
#include <stdexcept>

#include "bench/elf/harness.h"
#include "cli/bench/measure.h"
#include "cli/os/programs.h"

namespace dlgraft::bench {
namespace {

using cli::Contender;

constexpr uint64_t rounds = 51;

// Each with a function that takes no arguments, as its first real call.
constexpr std::pair<const char*, const char*> real_libraries[] = {
    {"libz.so.1", "zlibVersion"},
    {"libsqlite3.so.0", "sqlite3_initialize"},
    {"libcrypto.so.3", "EVP_MD_CTX_new"},
    {"libxml2.so.2", "xmlInitParser"},
    {"libpython3.11.so.1.0", "Py_GetVersion"},
    {"libcurl.so.4", "curl_url"},
    {"libLLVM-14.so.1", "LLVMContextCreate"},
    {"libclang-cpp.so.14", "_ZN5clang17noteBottomOfStackEv"},
};

Figures measure(const std::string& library, const std::string& function) {
  const cli::MeasureSettings settings{.probe = output_path("libexec/dlgraft-probe"),
                                      .shared_library = output_path("lib/libdlgraft.so"),
                                      .runs = rounds,
                                      .function = function};
  const auto measurement = cli::measure_first_load(library, settings, [](uint64_t) {});
  if (!measurement) throw std::runtime_error(measurement.error().message);
  Figures figures;
  for (const Contender contender : cli::contenders) {
    const auto& cost = (*measurement)[contender];
    if (!cost) throw std::runtime_error(measurement->problems[static_cast<size_t>(contender)]);
    const std::string prefix = contender == Contender::dlgraft ? "" : concat(name_of(contender), "_");
    figures[prefix + "ns"] = cost->load_ns.median;
    figures[prefix + "call_ns"] = cost->first_call_ns;
    figures[prefix + "faults"] = cost->page_faults;
    figures[prefix + "dirty"] = cost->dirty_bytes;
    if (contender != Contender::glibc) figures[prefix + "speedup"] = measurement->speedup(contender).value_or(0);
  }
  return figures;
}

Figures measure_numpy() {
  const std::vector<std::string> python{"/usr/bin/python3", "-c", "import numpy"};
  const auto timed = [&](std::vector<std::string> command) {
    command.insert(command.end(), python.begin(), python.end());
    return [command] {
      return nanoseconds_of([&] {
        const auto ended = os::run_for_results(command);
        if (!ended || ended->status != 0) throw std::runtime_error("Debian's Python cannot import numpy");
      });
    };
  };
  const std::string command = output_path("bin/dlgraft");
  const auto prepared = timed({command, "run", "--cache", output_path("bench/cache"), "--"});
  prepared();
  const auto times = alternate(25, {timed({}), timed({command, "run", "--"}), prepared});
  return {{"glibc_ns", times[0]}, {"ns", times[1]}, {"prepared_ns", times[2]}};
}

}  // namespace

void add_first_load_benchmarks() {
  for (const auto& entry : real_libraries) {
    add_benchmark(concat("first_load/", entry.first), [&] { return measure(entry.first, entry.second); });
  }
  for (const auto& [kind, smallest] : {std::pair("relocations", 1000), {"symbols", 100}, {"dependencies", 1}}) {
    for (int count = smallest; count <= smallest * 1000; count *= 10) {
      const std::string name = concat("generated/", kind, "_", count);
      add_benchmark(name, [name] { return measure(output_path(concat("bench/files/", name, ".so")), ""); });
    }
  }
  add_benchmark("import_numpy", measure_numpy);
}

}  // namespace dlgraft::bench
