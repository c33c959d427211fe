// Whole programs, with and without `dlgraft run`.
#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

Figures measure_numpy() {
  const auto python_under = [](Words command) {
    command.insert(command.end(), {"/usr/bin/python3", "-c", "import numpy"});
    return timed_program(command);
  };
  const std::string command = output_path("bin/dlgraft");
  const auto prepared = python_under({command, "run", "--cache", output_path("bench/cache"), "--"});
  prepared();
  const auto times = alternate(25, {python_under({}), python_under({command, "run", "--"}), prepared});
  return {{"glibc_ns", times[0]}, {"ns", times[1]}, {"prepared_ns", times[2]}};
}

// A child of a program under `dlgraft run` inherits the preload library, even if it loads nothing.
Figures measure_idle_child() {
  const Words shell{"/bin/sh", "-c", ":"};
  return compare(1001, timed_program(shell),
                 timed_program(shell, {"LD_PRELOAD=" + output_path("lib/dlgraft/libdlgraft-preload.so")}));
}

}  // namespace

void add_program_benchmarks() {
  add_benchmark("program/import_numpy", measure_numpy);
  add_benchmark("program/idle_child", measure_idle_child);
}

}  // namespace dlgraft::bench
