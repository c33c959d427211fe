// A static archive: loaded as it is, against a link into a shared library and then dlopen.
#include <stdexcept>

#include "bench/elf/first_load.h"
#include "cli/bench/prober.h"

namespace dlgraft::bench {
namespace {

// The load alone, in a fresh process.
double time_first_load(const std::string& path, cli::Contender loader) {
  const auto run = cli::run_probe(cli::Subject::of(path), probe_settings(1), loader, cli::Detail::total, "");
  if (!run) throw std::runtime_error(run.error().message);
  if (run->problem) throw std::runtime_error(run->problem->message);
  return run->load_ns;
}

// Debian builds most archives with -fPIE, and a linker takes those only with -Bsymbolic. dlgraft binds in that way too.
std::function<double()> timed_link_and_dlopen(const std::string& archive, const std::string& linker) {
  const std::string library = output_path("bench/scratch/linked.so");
  const auto link = timed_program({"/usr/bin/cc", "-shared", "-fuse-ld=" + linker, "-o", library, "-Wl,-Bsymbolic",
                                   "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive", "-lm"});
  return [=] {
    const double linking = link();
    return linking + time_first_load(library, cli::Contender::glibc);
  };
}

Figures measure_archive(const std::string& path) {
  const auto times = alternate(21, {timed_link_and_dlopen(path, "bfd"), timed_link_and_dlopen(path, "lld"),
                                    [&] { return time_first_load(path, cli::Contender::dlgraft); }});
  return {{"glibc_ns", times[0]},
          {"lld_ns", times[1]},
          {"ns", times[2]},
          {"speedup", times[0] / times[2]},
          {"lld_speedup", times[1] / times[2]}};
}

}  // namespace

void add_archive_benchmarks() {
  for (const std::string name : {"libz.a", "libsqlite3.a", "libcrypto.a"})
    add_benchmark("archive/" + name, [name] { return measure_archive(system_folder() + "/" + name); });
}

}  // namespace dlgraft::bench
