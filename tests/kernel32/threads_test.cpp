// What a DLL's threads, pools and fibers do to the host.
#include <pthread.h>

#include <atomic>
#include <thread>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

TEST(PoolAndHost, ATimerKeepsItsLibraryLoadedUntilItIsClosed) {
  static std::atomic<int32_t> state{0};
  const DllOptions options;
  const LoadedDll witness(dll_path("kernel32_fibers"), options);
  LoadedDll dll(dll_path("kernel32_pool"), options);
  ASSERT_TRUE(dll.call("linger", &state));
  dll.free();
  EXPECT_TRUE(witness.call("is_loaded", "kernel32_pool.dll"));
  state = 1;
  while (witness.call("is_loaded", "kernel32_pool.dll")) std::this_thread::yield();
  EXPECT_EQ(state, 2);
}

std::atomic<int> stage{0};
DLGRAFT_WINAPI void wait_for_unloading() { stage.wait(0); }
DLGRAFT_WINAPI void note_the_end() {
  stage = 2;
  stage.notify_all();
}

TEST(PoolAndHost, ACallIsDroppedIfItsDllHasGone) {
  stage = 0;
  EXPECT_TRUE(LoadedDll(dll_path("kernel32_pool")).call("queue_between", wait_for_unloading, note_the_end));
  stage = 1;
  stage.notify_all();
  stage.wait(1);
}

TEST(FiberAndHost, AThreadOfTheHostCanEndInAFiber) {
  LoadedDll dll(dll_path("kernel32_fibers"));
  const auto body = [](void* loaded) -> void* {
    static_cast<LoadedDll*>(loaded)->call("end_calling_thread");
    return loaded;
  };
  pthread_t thread = {};
  void* result = &dll;
  ASSERT_EQ(pthread_create(&thread, nullptr, body, &dll), 0);
  ASSERT_EQ(pthread_join(thread, &result), 0);
  EXPECT_EQ(result, nullptr);
}

TEST(FiberAndHost, AFiberCanBeLeftInACatchBlockAndCanOverflow) {
  const Finished finished = run_built({fixture_path("windows/run-dll"), dll_path("kernel32_fiber_exceptions")},
                                      {.environment = {"BEYOND_WINE=1"}});
  EXPECT_EQ(finished.status, 0) << finished;
}

}  // namespace
}  // namespace dlgraft::test
