// What must stay when libraries are closed or the process ends, and what must not.
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <deque>

#include "elf/host.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Staying);
SCENARIO_SUITE(Exiting);
SCENARIO_SUITE(ArchiveInAModule);

bool is_mapped(const std::string& path) { return read_file("/proc/self/maps").find(path) != std::string::npos; }

SyntheticLibrary named(const std::string& name) { return SyntheticLibrary(name).defines(name, name); }

SCENARIO(Staying, NodeleteOutlastsItsNamespace) {
  const TemporaryFolder folder;
  const std::string flagged =
      named("flagged").needs(named("below").write(folder)).with_tag(DT_FLAGS_1, DF_1_NODELETE).write(folder);
  void* const above = loader.open_in(LM_ID_NEWLM, named("above").needs(flagged).write(folder).c_str(), RTLD_NOW);
  void* const variables[] = {loader.find(above, "above"), loader.find(above, "flagged"), loader.find(above, "below")};
  loader.close(above);
  EXPECT_FALSE(is_readable(variables[0]));
  EXPECT_TRUE(is_readable(variables[1]) && is_readable(variables[2]));

  void* const first = loader.open_in(LM_ID_NEWLM, named("first").write(folder).c_str(), RTLD_NOW);
  Lmid_t space = 0;
  ASSERT_EQ(loader.info(first, RTLD_DI_LMID, &space), 0);
  void* const by_mode = loader.open_in(space, named("by_mode").write(folder).c_str(), RTLD_NOW | RTLD_NODELETE);
  void* const variable = loader.find(by_mode, "by_mode");
  loader.close(by_mode);
  loader.close(first);
  EXPECT_TRUE(is_readable(variable));
}

SCENARIO(Staying, NodeleteOutlastsALoadThatFailsAfterItsInitializer) {
  if (!loader.has(Difference::exception_from_an_initializer_is_an_error)) return;
  const TemporaryFolder folder;
  const std::string flagged = named("flagged").with_tag(DT_FLAGS_1, DF_1_NODELETE).write(folder);
  const auto refuse = [] { throw std::runtime_error("no"); };
  EXPECT_NE(loader.refusal(named("user").needs(flagged).with_routines(refuse, nullptr).write(folder)), "");
  EXPECT_TRUE(loader.is_loaded(flagged));
}

SCENARIO(Staying, NothingThatIsClosedWhileThreadsWalk) {
  const Library other(loader, elf_fixture("link_options/libbfd.so"));
  std::deque<std::jthread> walkers;
  for (int number = 0; number < 3; ++number) {
    walkers.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        loader.iterate([](dl_phdr_info* info, size_t, void*) -> int { return info->dlpi_phdr->p_type == PT_HIPROC; },
                       nullptr);
        usleep(1);
      }
    });
  }
  // Its static TLS would run out after a dozen copies.
  const std::string cycled = elf_fixture("tls_models/libinitial_exec.so");
  for (int round = 0; round < (is_emulated() ? 30 : 200); ++round) Library(loader, cycled).free();
  walkers.clear();
  EXPECT_FALSE(is_mapped(cycled));
}

SCENARIO(Staying, LibraryThatAWalkIsInGoesWhenTheWalkEnds) {
  if (!loader.has(Difference::free_does_not_wait_for_a_stuck_walk)) return;
  static const std::string path = elf_fixture("tls_models/libinitial_exec.so");
  static Semaphore entered;
  static Semaphore may_leave;
  Library library(loader, path);
  std::jthread walker([&] {
    const auto stay = [](dl_phdr_info* info, size_t, void*) -> int {
      if (info->dlpi_name != path) return 0;
      entered.post();
      may_leave.wait();
      EXPECT_TRUE(is_readable(info->dlpi_phdr));
      return 1;
    };
    loader.iterate(stay, nullptr);
  });
  entered.wait();
  library.free();
  for (int round = 0; round < 40; ++round) Library(loader, path).free();
  may_leave.post();
  walker.join();
  EXPECT_FALSE(is_mapped(path));
}

// Exits while another thread is in an initialiser that does `job`. The dependency's finaliser ends the process with 1
// if that initialiser has ended and its library has been finalised, and otherwise with 2.
int exit_during_initializer(const Loader& loader, void (*job)()) {
  static void (*initializers_job)() = job;
  static std::atomic<int> stage = 0;
  static Semaphore entered;
  const TemporaryFolder folder;
  const std::string base =
      SyntheticLibrary("base").with_routines(nullptr, [] { _exit(stage == 2 ? 1 : 2); }).write(folder);
  const auto initialize = [] { entered.post(), initializers_job(), ++stage; };
  const std::string user =
      SyntheticLibrary("user").needs(base).with_routines(initialize, [] { ++stage; }).write(folder);
  return status_of_child([&]() -> int {
    std::thread([&] { loader.must_open(user); }).detach();
    entered.wait();
    std::exit(0);
  });
}

SCENARIO(Exiting, WaitsForAnotherThreadsInitializer) {
  EXPECT_EQ(exit_during_initializer(loader, [] { usleep(200000); }), 1);
}

SCENARIO(Exiting, IsNotStarvedByAStreamOfLoads) {
  const TemporaryFolder folder;
  const std::string base = SyntheticLibrary("base").with_routines(nullptr, [] { _exit(1); }).write(folder);
  const std::string user = SyntheticLibrary("").needs(base).with_routines([] { usleep(20000); }, nullptr).bytes();
  EXPECT_EQ(status_of_child([&]() -> int {
              loader.must_open(base);
              for (const char* name : {"a", "b", "c"}) {
                std::thread([&loader, path = folder.write(name, user)] {
                  for (;; usleep(100)) loader.close(loader.must_open(path));
                }).detach();
                usleep(7000);
              }
              std::exit(0);
            }),
            1);
}

SCENARIO(Exiting, LeavesWhatAStuckInitializerUses) {
  if (!loader.has(Difference::exit_does_not_wait_for_a_stuck_initializer)) return;
  EXPECT_EQ(exit_during_initializer(loader, [] { pause(); }), 0);
}

SCENARIO(Exiting, FinalizesAThousandUsersBeforeTheHostsLibrary) {
  static int finalized = 0;
  const int count = is_emulated() ? 100 : 1000;
  const TemporaryFolder folder;
  const std::string base =
      SyntheticLibrary("base").with_routines(nullptr, [] { _exit(finalized / 100); }).write(folder);
  const std::string user = SyntheticLibrary("").needs(base).with_routines(nullptr, [] { ++finalized; }).bytes();
  EXPECT_EQ(status_of_child([&]() -> int {
              System::loader.must_open(base);
              for (int number = 0; number < count; ++number)
                loader.must_open(folder.write(std::to_string(number), user));
              std::exit(0);
            }),
            count / 100);
}

SCENARIO(ArchiveInAModule, WorksAndOutlastsItsClosing) {
  if (!loader.is_dlgraft()) return;
  const auto module = [](const std::string& name) { return elf_fixture("archive_module/lib" + name + ".so"); };
  const std::string host = elf_fixture("archive_module/host");
  for (const char* plugin : {"libdynamic.so", "libinitial_exec.so"}) {
    const RunSettings settings{.environment = {"PLUGIN=" + elf_fixture("tls_models/") + plugin}};
    EXPECT_PRINTS(run_built({host, module("first"), module("second")}, settings), "ok\nok\ncaught\n");
    EXPECT_PRINTS(run_built({host, module("by_lld")}, settings), "ok\ncaught\n");
  }
}

}  // namespace
}  // namespace dlgraft::test
