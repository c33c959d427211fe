// Handlers, TLS and exceptions, where musl differs from glibc.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include "elf/host.h"
#include "glibc/scenario.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(MuslHandlers);
SCENARIO_SUITE(MuslUnloading);
SCENARIO_SUITE(MuslTls);
SCENARIO_SUITE(MuslUnwinding);

std::string handlers() { return fixture_path("musl/libhandlers.so"); }
std::string tls_model(const std::string& name) { return elf_fixture("tls_models/lib" + name + ".so"); }

// The notes of a child that registers some handlers and then ends with `end`, for which `add` is the host's function.
std::string notes_at_end(int (*add)(void (*)()), void (*end)(int), const std::function<void()>& register_some) {
  const TemporaryFolder folder;
  static std::string path;
  path = folder / "notes";
  status_of_child([&] {
    add([] { write_file(path, take_notes()); });
    register_some();
    return end(0), 1;
  });
  return read_file(path);
}

SCENARIO(MuslHandlers, RunAtExitInOneOrderWithTheHosts) {
  const Library library(loader, handlers());
  EXPECT_EQ(notes_at_end(std::atexit, std::exit,
                         [&] {
                           library.call("add_exit_handler");
                           std::atexit([] { host_note("host's"); });
                           library.call("add_exit_handler");
                         }),
            "plugin's exit handler host's plugin's exit handler");
  EXPECT_EQ(notes_at_end(at_quick_exit, quick_exit, [&] { library.call("add_quick_exit_handler"); }),
            "plugin's quick exit handler");
}

SCENARIO(MuslHandlers, KeysWorkAndOneThatIsDeletedIsTheHostsToKeep) {
  Library library(loader, handlers());
  Worker().run([&] { EXPECT_EQ(library.call("set_keys"), 0); });
  EXPECT_EQ(take_notes(), "key key");
  const int freed = library.call("make_and_delete_key");
  pthread_key_t key = 0;
  ASSERT_EQ(pthread_key_create(&key, nullptr), 0);
  ASSERT_EQ(static_cast<int>(key), freed);
  pthread_setspecific(key, &key);
  library.free();
  EXPECT_EQ(pthread_getspecific(key), &key);
}

SCENARIO(MuslUnloading, RunsExitHandlersAndDropsQuickOnes) {
  const auto come_and_go = [&] {
    Library library(loader, handlers());
    library.call("add_exit_handler");
    library.call("add_quick_exit_handler");
    library.free();
    host_note("freed");
  };
  EXPECT_EQ(notes_at_end(std::atexit, std::exit, come_and_go), "plugin's exit handler freed");
  EXPECT_EQ(notes_at_end(at_quick_exit, quick_exit, come_and_go), "plugin's exit handler freed");
}

SCENARIO(MuslUnloading, GivesBackTheKeysThatALibraryLeaves) {
  {
    Worker outliving;
    for (int round = 0; round < 2 * PTHREAD_KEYS_MAX; ++round) {
      const Library library(loader, handlers());
      outliving.run([&] { ASSERT_EQ(library.call("set_keys"), 0); });
    }
  }
  EXPECT_EQ(take_notes(), "");
}

SCENARIO(MuslUnloading, WaitsForADestructorThatItsCxxRuntimeWouldKeep) {
  const std::string plugin = fixture_path("musl/libown_list_user.so");
  {
    Worker outliving;
    Library library(loader, plugin);
    outliving.run([&] { library.call("touch"); });
    library.free();
    EXPECT_TRUE(loader.is_loaded(plugin));
  }
  EXPECT_EQ(take_notes(), "~thread_local");
  EXPECT_FALSE(loader.is_loaded(plugin));
}

SCENARIO(MuslHandlers, FreeUnderALockOfTheHostsThatAForkWaitsFor) {
  static std::mutex hosts;
  static Semaphore is_waiting;
  pthread_atfork([] { is_waiting.post(), hosts.lock(); }, [] { hosts.unlock(); }, [] { hosts.unlock(); });
  Library library(loader, elf_fixture("unloading/libfork_handlers.so"));
  hosts.lock();
  const std::jthread forker([] { EXPECT_EQ(status_of_child([] { return 0; }), 0); });
  is_waiting.wait();
  library.free();
  hosts.unlock();
}

SCENARIO(MuslUnloading, CyclesOfACxxPluginLeaveNoMappings) {
  const std::string plugin = elf_fixture("unloading/libthread_destructor_static.so");
  const auto count_mappings = [] { return std::ranges::count(read_file("/proc/self/maps"), '\n'); };
  const auto cycle = [&] {
    const Library library(loader, plugin);
    Worker().run([&] { library.check("touch"); });
  };
  cycle();
  const auto before = count_mappings();
  for (int round = 0; round < (is_emulated() ? 20 : 300); ++round) {
    cycle();
    ASSERT_TRUE(take_notes().ends_with("~thread_local ~library"));
  }
  EXPECT_LT(count_mappings(), before + 10);
  EXPECT_LACKS(read_file("/proc/self/maps"), plugin);
}

SCENARIO(MuslTls, DynamicModelsHoweverDlgraftIsLinked) {
  for (const std::string form : {"shared", "archive", "indirect", "dlopen"}) {
    EXPECT_PRINTS(loader.run_host("c_host_" + form, {"load", tls_model("dynamic"), "call", "check", "load",
                                                     tls_model("descriptor"), "call", "check"}),
                  "ok\nok\n");
  }
  const std::string module = elf_fixture("archive_module/libfirst.so");
  EXPECT_PRINTS(
      run_built({elf_fixture("archive_module/host"), module}, {.environment = {"PLUGIN=" + tls_model("descriptor")}}),
      "ok\ncaught\n");
}

SCENARIO(MuslTls, InitialExecWhereDlgraftCameWithTheProgram) {
  const std::vector<std::string> steps{"load", tls_model("initial_exec"), "call", "check"};
  for (const std::string form : {"shared", "archive", "indirect"})
    EXPECT_PRINTS(loader.run_host("c_host_" + form, steps), "ok\n");
  EXPECT_CONTAINS(loader.run_host("c_host_dlopen", steps).err, "link the program to dlgraft");
}

// As a kernel without checkpoint and restore answers. An emulator's does so already.
void hide_thread_list_lock() {
  if (is_emulated()) return;
  sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(program), program};
  ASSERT_TRUE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

SCENARIO(MuslTls, InitialExecIsRefusedOnlyWhereOlderThreadsCannotBeReached) {
  hide_thread_list_lock();
  {
    const Worker older;
    EXPECT_CONTAINS(loader.refusal(tls_model("initial_exec")), "cannot be given to the threads that already run");
  }
  const Library library(loader, tls_model("initial_exec"));
  Worker().run([&] { EXPECT_EQ(library.check(), "ok"); });
}

// pthread_create writes to the new stack after it has copied the TLS, and before it lists the thread. A fault stalls
// it.
SCENARIO(MuslTls, InitialExecReachesAThreadWhoseCreatorIsStalled) {
  if (is_emulated()) GTEST_SKIP() << "an emulator does not tell where the lock of the threads is";
  constexpr size_t stack_size = size_t{1} << 18;
  static void* const stack = mmap(nullptr, stack_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static Semaphore is_stalled;
  static Semaphore is_loaded;
  static std::optional<Library> library;
  signal(SIGSEGV, [](int) {
    is_stalled.post();
    usleep(100'000);
    mprotect(stack, stack_size, PROT_READ | PROT_WRITE);
  });
  std::jthread creator([] {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, stack_size);
    const auto check = [](void*) -> void* {
      is_loaded.wait();
      EXPECT_EQ(library ? library->check() : "not loaded", "ok");
      return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, check, nullptr), 0);
    pthread_join(thread, nullptr);
  });
  is_stalled.wait();
  EXPECT_NO_THROW(library.emplace(loader, tls_model("initial_exec")));
  is_loaded.post();
  creator.join();
  library.reset();
}

SCENARIO(MuslUnwinding, InBothDirectionsAndAfterAReload) {
  const auto throw_seven = +[] { throw 7; };
  for (int round = 0; round < 3; ++round) {
    {
      const Library shared(loader, elf_fixture("unwinding/libexceptions.so"));
      EXPECT_THROW(shared.call<void>("throw_out"), std::range_error);
      EXPECT_EQ(shared.call("catch_from", throw_seven), 7);
    }
    // It has a C++ runtime and an unwinder of its own, as zig links them, and takes the place that the other has left.
    const Library alone(loader, elf_fixture("unwinding/libstatic_runtime.so"));
    EXPECT_EQ(alone.check("throw_and_catch"), "ok");
    EXPECT_ANY_THROW(alone.call<void>("throw_out"));
    int destroyed = 0;
    EXPECT_THROW(alone.call<void>("pass_through", throw_seven, &destroyed), int);
    EXPECT_EQ(destroyed, 1);
  }
}

SCENARIO(MuslUnwinding, InEveryKindOfCxxHost) {
  for (const std::string form : {"shared", "archive", "indirect", "dlopen", "static_runtime"}) {
    EXPECT_PRINTS(loader.run_host("cxx_host_" + form, {"load", elf_fixture("unwinding/libexceptions.so"), "call",
                                                       "throw_and_catch", "visit", "pass_through"}),
                  "ok\nok\n");
  }
}

SCENARIO(MuslUnwinding, OutOfAnInitializer) {
  for (const std::string host : {"c_host_shared", "c_host_archive", "cxx_host_shared", "cxx_host_static_runtime"}) {
    for (const std::string plugin : {"librefusing.so", "librefusing_alone.so"}) {
      const Finished finished = loader.run_host(host, {"load", fixture_path("musl/" + plugin)});
      EXPECT_EQ(finished.status, 1) << host << finished;
      EXPECT_CONTAINS(finished.err, "an initialiser threw an exception: no licence");
    }
  }
}

}  // namespace
}  // namespace dlgraft::test
