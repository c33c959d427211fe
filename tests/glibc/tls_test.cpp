// Thread-local storage in every model.
#include <signal.h>

#include <atomic>
#include <deque>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

__thread int host_per_thread = 9;

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Tls);

constexpr const char* models[] = {"dynamic", "descriptor", "initial_exec"};

std::string tls_fixture(const std::string& name) { return elf_fixture("tls_models/lib" + name + ".so"); }

void expect_fresh_in_every_thread(const Loader& loader, const std::string& name, Worker& older) {
  SCOPED_TRACE(name);
  const Library library(loader, tls_fixture(name));
  const auto expect_fresh = [&] {
    EXPECT_EQ(library.check(), "ok") << name;
    EXPECT_EQ(library.address("counter"), library.call<void*>("counter_address")) << name;
    EXPECT_EQ(library.variable<int>("counter"), 43) << name;
  };
  expect_fresh();
  older.run(expect_fresh);
  // The second of these gets the stack, and so the static TLS, that the first has spoilt.
  for (int newer = 0; newer < 2; ++newer) Worker().run(expect_fresh);
}

SCENARIO(Tls, InitialValuesInOlderAndNewerThreadsAndAfterEachReload) {
  Worker older;
  for (int round = 0; round < 3; ++round) {
    for (const char* model : models) expect_fresh_in_every_thread(loader, model, older);
  }
}

SCENARIO(Tls, DescriptorsOfEveryLinker) {
  Worker older;
  for (const std::string linker : {"gold", "lld", "mold"}) {
    expect_fresh_in_every_thread(loader, "descriptor_" + linker, older);
  }
}

SCENARIO(Tls, LargeBlocksAlignedAboveAPage) {
  Worker older;
  for (const char* name : {"dynamic_large", "descriptor_large"}) expect_fresh_in_every_thread(loader, name, older);
}

SCENARIO(Tls, LookupIsTheFirstAccess) {
  const Library library(loader, tls_fixture("descriptor_large"));
  Worker().run([&] { EXPECT_EQ(library.variable<int>("counter"), 42); });
}

SCENARIO(Tls, InitialExecLoadedByAThreadReachesTheMainThreadAndOneThatBlocksSignals) {
  Worker deaf;
  deaf.run([] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
  });
  Worker().run([&] { loader.open(tls_fixture("initial_exec").c_str(), RTLD_NOW); });
  ASSERT_TRUE(loader.is_loaded(tls_fixture("initial_exec")));
  const Library library(loader, tls_fixture("initial_exec"));
  EXPECT_EQ(library.check(), "ok");
  deaf.run([&] { EXPECT_EQ(library.check(), "ok"); });
}

SCENARIO(Tls, InitialExecWhileThreadsComeAndGo) {
  // A thread checks only once the load has returned, and the library stays until it has.
  for (int round = 0; round < 60; ++round) {
    std::atomic<const Library*> loaded = nullptr;
    std::thread starter([&] {
      std::deque<std::thread> threads;
      for (int started = 0; started < 6; ++started) {
        std::thread([] {}).join();
        threads.emplace_back([&] {
          loaded.wait(nullptr);
          EXPECT_EQ(loaded.load()->check(), "ok");
        });
      }
      for (std::thread& thread : threads) thread.join();
    });
    std::this_thread::sleep_for(std::chrono::microseconds(round * 5));
    const Library library(loader, tls_fixture("initial_exec"));
    loaded = &library;
    loaded.notify_all();
    starter.join();
  }
}

SCENARIO(Tls, VariablesOfAnotherLibraryAndOfTheHost) {
  Worker older;
  for (const std::string model : models) {
    const Library user(loader, tls_fixture(model + "_user"));
    const auto expect_shared = [&] {
      EXPECT_EQ(*user.call<int*>("others_counter_address"), 42) << model;
      EXPECT_EQ(user.call<int*>("others_counter_address"), user.call<int*>("counter_address")) << model;
      EXPECT_EQ(user.call<int*>("hosts_variable_address"), &host_per_thread) << model;
    };
    expect_shared();
    older.run(expect_shared);
    Worker().run(expect_shared);
  }
}

SCENARIO(Tls, InitialExecReferenceToALibraryLoadedEarlier) {
  const Library owner(loader, tls_fixture("dynamic"));
  const Library user(loader, tls_fixture("initial_exec_user"));
  EXPECT_EQ(*user.call<int*>("others_counter_address"), 42);
  EXPECT_EQ(user.call<int*>("others_counter_address"), owner.call<int*>("counter_address"));
}

SCENARIO(Tls, InitialExecReferenceToABlockAlreadyInUseIsRefused) {
  const Library owner(loader, tls_fixture("dynamic"));
  EXPECT_EQ(owner.check(), "ok");
  EXPECT_NE(loader.refusal(tls_fixture("initial_exec_user")), "");
  EXPECT_EQ(*owner.call<int*>("counter_address"), 43);
}

SCENARIO(Tls, VariablesOfALibraryThatTheHostOpened) {
  void* const hosts = System::loader.must_open(tls_fixture("dynamic"));
  for (const std::string model : {"dynamic", "descriptor"}) {
    const Library user(loader, tls_fixture(model + "_user"));
    const auto expect_shared = [&] {
      void* const reached = user.call<void*>("others_counter_address");
      EXPECT_EQ(reached, dlsym(hosts, "counter")) << model;
      EXPECT_EQ(reached, user.address("counter")) << model;
    };
    expect_shared();
    Worker().run(expect_shared);
  }
}

SCENARIO(Tls, ErrnoThroughALookup) {
  void* const libc = loader.must_open("libc.so.6");
  Worker().run([&] { EXPECT_EQ(loader.find(libc, "errno"), &errno); });
}

SCENARIO(Tls, MissingWeakVariableHasTheNullAddress) {
  EXPECT_EQ(Library(loader, tls_fixture("weak_user")).call<void*>("missing_variable_address"), nullptr);
}

SCENARIO(Tls, FirstAccessLeavesErrnoAlone) {
  const Library library(loader, tls_fixture("dynamic_large"));
  const auto counter_address = reinterpret_cast<int* (*)()>(library.address("counter_address"));
  errno = EILSEQ;
  counter_address();
  EXPECT_EQ(errno, EILSEQ);
}

SCENARIO(Tls, FirstAccessWithAMisalignedStack) {
  if (own_machine() != EM_X86_64) return;  // aarch64 itself insists on an aligned one
  EXPECT_EQ(Library(loader, elf_fixture("tls_models/libmisaligned_stack.so")).call("read_variable"), 42);
}

SCENARIO(Tls, FirstDescriptorAccessKeepsLiveRegisters) {
  const bool is_x86 = own_machine() == EM_X86_64;
  // On x86-64, glibc 2.36 saves no vector register there, and gets wrong sums.
  if (is_x86 && !loader.has(Difference::descriptors_keep_vector_registers)) return;
  const std::string features = is_x86 ? read_file("/proc/cpuinfo") : "";
  for (const auto& [bytes, feature] : {std::pair{"16", ""}, {"32", " avx "}, {"64", " avx512f "}}) {
    if (features.find(feature) == std::string::npos) continue;
    const Library library(loader, elf_fixture(std::string("tlsdesc_registers/lib") + bytes + ".so"));
    EXPECT_EQ(library.call("count_wrong_lanes"), 0) << bytes;
    Worker().run([&] { EXPECT_EQ(library.call("count_wrong_lanes"), 0); });
  }
}

SCENARIO(Tls, ManyLibrariesAtOnce) {
  const TemporaryFolder folder;
  Worker older;
  std::deque<Library> libraries;
  for (int i = 0; i < 100; ++i) {
    const std::string bytes = read_file(tls_fixture(models[i % 2]));
    const Library& library = libraries.emplace_back(loader, folder.write(std::to_string(i), bytes));
    older.run([&] { *library.call<int*>("counter_address") += i; });
  }
  for (int i = 0; const Library& library : libraries) {
    older.run([&] { EXPECT_EQ(*library.call<int*>("counter_address"), 42 + i); });
    ++i;
  }
}

SCENARIO(Tls, BlocksAreReclaimedAtUnloadAndAtThreadExit) {
  constexpr size_t block_size = 1000000;
  Worker lasting;
  const size_t before = System::bytes_in_use();
  for (int round = 0; round < 20; ++round) {
    const Library library(loader, tls_fixture("dynamic_large"));
    const auto touch = [&] { library.call<int*>("counter_address"); };
    touch();
    lasting.run(touch);
    Worker().run(touch);
  }
  EXPECT_LT(System::bytes_in_use(), before + 5 * block_size);
}

SCENARIO(Tls, UsableFromAPthreadKeyDestructor) {
  static const Library* library;
  static int seen;
  for (const char* model : models) {
    const Library loaded(loader, tls_fixture(model));
    library = &loaded;
    seen = 0;
    // One key older than any of the loader's, and one newer.
    for (int round = 0; round < 2; ++round) {
      pthread_key_t key;
      pthread_key_create(&key, [](void*) { seen += *library->call<int*>("counter_address"); });
      Worker().run([&] {
        *loaded.call<int*>("counter_address") = 1000;
        pthread_setspecific(key, &key);
      });
    }
    EXPECT_EQ(seen, 2000) << model;
  }
}

SCENARIO(Tls, SurvivesFork) {
  for (const char* model : models) {
    const Library library(loader, tls_fixture(model));
    Worker other;
    other.run([&] { library.check(); });
    *library.call<int*>("counter_address") = 77;
    EXPECT_EQ(status_of_child([&] { return *library.call<int*>("counter_address"); }), 77) << model;
  }
}

SCENARIO(Tls, TensOfKilobytesOfInitialExec) {
  const std::string large = tls_fixture("initial_exec_large");
  const std::string refusal = loader.refusal(large);
  EXPECT_CONTAINS(refusal, large);
  if (!loader.has(Difference::static_tls_comes_from_a_reserve)) return;
  for (const char* part : {"needs 4", " bytes are left", "DLGRAFT_STATIC_TLS("}) EXPECT_CONTAINS(refusal, part);
  std::vector<std::string> steps;
  std::string expected;
  for (int round = 0; round < 20; ++round) {
    steps.insert(steps.end(), {"load", large, "call", "check", "free", large});
    expected += "ok\n";
  }
  EXPECT_PRINTS(loader.run_host("c_host_static_tls", steps), expected);
}

SCENARIO(Tls, EveryModelHoweverDlgraftIsLinked) {
  std::vector<std::string> steps;
  for (const char* model : models) steps.insert(steps.end(), {"load", tls_fixture(model), "call", "check"});
  steps.insert(steps.end(), {"load", elf_fixture("openmp/libsum.so"), "call", "check"});
  for (const std::string form : {"shared", "archive", "indirect", "dlopen"}) {
    EXPECT_PRINTS(loader.run_host("c_host_" + form, steps), "ok\nok\nok\nok\n");
  }
}

}  // namespace
}  // namespace dlgraft::test
