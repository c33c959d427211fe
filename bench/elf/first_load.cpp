#include "bench/elf/first_load.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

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

Figures measure_subject(const cli::Subject& subject, const std::string& function = "") {
  cli::MeasureSettings settings = probe_settings(rounds);
  settings.function = function;
  const auto measurement = cli::measure_first_load(subject, settings, [](uint64_t) { return true; });
  if (!measurement) throw std::runtime_error(measurement.error().message);
  return figures_of(*measurement);
}

// All in one process, in the order of their names. `folder` is below the system's.
Figures measure_plugin_folder(const std::string& folder, const char* pattern) {
  cli::Subject subject{folder, {}};
  for (const auto& entry : std::filesystem::directory_iterator(system_folder() + "/" + folder)) {
    if (fnmatch(pattern, entry.path().filename().c_str(), 0) == 0) subject.libraries.push_back(entry.path());
  }
  if (subject.libraries.empty()) throw std::runtime_error(concat(folder, " has no ", pattern));
  std::ranges::sort(subject.libraries);
  Figures figures = measure_subject(subject);
  figures["plugins"] = static_cast<double>(subject.libraries.size());
  return figures;
}

}  // namespace

cli::MeasureSettings probe_settings(uint64_t runs) {
  return {.probe = output_path("libexec/dlgraft-probe"),
          .shared_library = output_path("lib/libdlgraft.so"),
          .runs = runs,
          .needs_image = false,
          .needs_glibc = true,
          .time_limit = std::chrono::seconds(5)};
}

Figures figures_of(const cli::Measurement& measurement) {
  for (const Contender contender : cli::contenders) {
    if (const auto& problem = measurement.problem_of(contender))
      throw std::runtime_error(concat(name_of(contender), ": ", problem->message));
  }
  Figures figures;
  for (const Contender contender : cli::contenders) {
    const auto& cost = measurement[contender];
    if (!cost) continue;
    const std::string prefix = contender == Contender::dlgraft ? "" : concat(name_of(contender), "_");
    figures[prefix + "ns"] = cost->load_ns.median;
    figures[prefix + "call_ns"] = cost->first_call_ns;
    figures[prefix + "faults"] = cost->page_faults;
    figures[prefix + "dirty"] = cost->dirty_bytes;
    if (contender != Contender::glibc) figures[prefix + "speedup"] = measurement.speedup(contender).value_or(0);
    if (contender == Contender::prepared) figures["from_image"] = cost->is_from_image;
  }
  return figures;
}

void add_first_load_benchmarks() {
  add_benchmark("folder/gconv", [] { return measure_plugin_folder("gconv", "IBM*.so"); });
  add_benchmark("folder/gstreamer", [] { return measure_plugin_folder("gstreamer-1.0", "*.so"); });
  for (const auto& entry : real_libraries) {
    add_benchmark(concat("first_load/", entry.first),
                  [&] { return measure_subject(cli::Subject::of(entry.first), entry.second); });
  }
  add_benchmark("mesa/libOSMesa.so.8", [] { return measure_subject(cli::Subject::of("libOSMesa.so.8")); });
  for (const auto& [kind, smallest] : {std::pair("relocations", 1000), {"symbols", 100}, {"dependencies", 1}}) {
    for (int count = smallest; count <= smallest * 1000; count *= 10) {
      const std::string name = concat("generated/", kind, "_", count);
      add_benchmark(
          name, [name] { return measure_subject(cli::Subject::of(output_path(concat("bench/files/", name, ".so")))); });
    }
  }
}

}  // namespace dlgraft::bench
