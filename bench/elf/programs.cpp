// Whole programs, with and without `dlgraft run`.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "bench/elf/harness.h"

namespace dlgraft::bench {
namespace {

using Words = std::vector<std::string>;

// From the spawn to the end of the wait, with nothing else in the span: a shell's whole time is under a millisecond.
std::function<double()> timed_program(const Words& command, const Words& more_environment = {}) {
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
