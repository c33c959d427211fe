// Crowds of threads, and forks among them.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "faults/harness.h"
#include "glibc/synthetic.h"

extern "C" [[gnu::weak]] void __asan_init();

namespace dlgraft::test {
namespace {

void use_plugins(const dlgraft_options* options) {
  const LoadedDll plugin(plugin_path(), options);
  const LoadedDll dll(plugin_dll_path(), options);
  const LoadedDll throwing(fixture_path("faults/libthrowing.so"), options);
  EXPECT_EQ(answer_of(plugin), 42);
  EXPECT_EQ(answer_of(dll), 42);
  EXPECT_THROW(reinterpret_cast<void (*)()>(throwing.symbol("throw_out"))(), std::range_error);
}

// The child uses nothing of GoogleTest's, whose locks another thread may hold.
void expect_of_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(body() ? 0 : 1);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

bool both_plugins_work() {
  const DllOptions options;
  return answer_of(LoadedDll(plugin_path(), options)) == 42 && answer_of(LoadedDll(plugin_dll_path(), options)) == 42;
}

// The locks of qemu, and those of AddressSanitizer's malloc, may stay held in the child.
bool can_fork_among_busy_threads() { return !is_emulated() && __asan_init == nullptr; }

TEST(Threads, EightLoadLookUpThrowForkAndFree) {
  in_child([] {
    const auto work = [](size_t thread) {
      for (size_t round = 0; round < scaled(100) && !testing::Test::HasFailure(); ++round) {
        use_plugins(nullptr);
        std::thread([] { use_plugins(DllOptions()); }).join();
        if ((round + thread) % 8 == 0 && can_fork_among_busy_threads()) expect_of_child(both_plugins_work);
      }
    };
    std::vector<std::jthread> threads;
    for (size_t thread = 0; thread < 8; ++thread) threads.emplace_back(work, thread);
  });
}

// In each of these, dlgraft is first used while the process has one thread.
class Forks : public testing::Test {
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "qemu's own locks do not survive a fork among threads";
  }
};

TEST_F(Forks, AChildCanFreeADllThatAnotherThreadWasEntering) {
  in_child([] {
    LoadedDll dll(plugin_dll_path());
    const std::atomic_ref gate(*dll.symbol<int>("gate"));
    gate = 1;
    std::jthread other([] { dlgraft_attach_thread(); });
    while (gate != 2) std::this_thread::yield();
    expect_of_child([&] {
      dll.free();
      return true;
    });
    gate = 0;
  });
}

TEST_F(Forks, AnInitializerStartsTheFirstThreadWhichForks) {
  in_child([] {
    static std::string path;
    static int runs = 0;
    const auto initialize = [] {
      if (++runs != 1) return;
      std::jthread([] {
        expect_of_child([] { return dlgraft_load_library(path.c_str(), nullptr, nullptr) != nullptr && runs == 2; });
        // Here the first run is still going on, and so must not be taken for abandoned.
        EXPECT_EQ(answer_of(LoadedDll(plugin_path())), 42);
      }).join();
    };
    const TemporaryFolder folder;
    path = SyntheticLibrary("libforking.so").with_routines(initialize, nullptr).write(folder);
    const LoadedDll library(path, nullptr);
    const LoadedDll again(path, nullptr);
    EXPECT_EQ(runs, 1);
  });
}

TEST_F(Forks, AProviderStartsTheFirstThreadWhichForks) {
  in_child([] {
    const auto provide = [](const char*, size_t*, void* context) -> const void* {
      auto& thread = *static_cast<std::jthread*>(context);
      if (!thread.joinable()) thread = std::jthread([] { expect_of_child(both_plugins_work); });
      // Time for a fork that fails to wait for the linking.
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return nullptr;
    };
    std::jthread forking;
    const DllOptions options;
    dlgraft_options_set_provider(options, provide, &forking);
    EXPECT_EQ(answer_of(LoadedDll(plugin_path(), options)), 42);
    EXPECT_TRUE(forking.joinable());
  });
}

}  // namespace
}  // namespace dlgraft::test
