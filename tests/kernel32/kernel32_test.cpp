#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <unistd.h>

#include <cstring>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

// These DLLs pass under Wine too: see `make test-wine`.
class Kernel32 : public testing::TestWithParam<const char*> {};

TEST_P(Kernel32, DoesWhatWindowsDoes) {
  const TemporaryFolder folder;
  const Finished finished =
      run_built({fixture_path("windows/run-dll"), dll_path(std::string("kernel32_") + GetParam())},
                {.environment = {"TMP=" + folder.path()}});
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_CONTAINS(finished.out, "ok ");
}

INSTANTIATE_TEST_SUITE_P(Topic, Kernel32,
                         testing::Values("files", "memory", "system", "text", "threads", "absent", "ntdll", "process",
                                         "narrow", "wide"),
                         [](const auto& topic) { return topic.param; });

INSTANTIATE_TEST_SUITE_P(Threads, Kernel32,
                         testing::Values("pool", "overlapped", "scheduling", "sync", "nt_threads", "fibers",
                                         "fiber_exceptions"),
                         [](const auto& topic) { return topic.param; });

TEST(Kernel32Endings, EachGivesItsStatus) {
  int status = 3;
  for (const std::string way :
       {"ExitProcess", "TerminateProcess", "RtlExitUserProcess", "NtTerminateProcess", "DebugBreak"}) {
    const Finished finished = run_built({fixture_path("windows/run-dll"), dll_path("kernel32_process")},
                                        {.environment = {"SCENARIO=" + way}});
    EXPECT_EQ(finished.status, status++) << way << finished;
  }
}

class Kernel32AndHost : public testing::Test {
 protected:
  template <typename... Arguments>
  testing::AssertionResult passes(const char* name, Arguments... arguments) {
    testing::internal::CaptureStdout();
    const int failures = dll.call(name, arguments...);
    return testing::AssertionResult(failures == 0) << testing::internal::GetCapturedStdout();
  }

  LoadedDll dll{dll_path("kernel32_host")};
  TemporaryFolder folder;
};

TEST_F(Kernel32AndHost, HostPathsAreWindowsPaths) {
  folder.write("twin", "lower");
  folder.write("Twin", "upper");
  folder.write("sub/été", "summer");
  folder.write("what?", "odd");
  const std::string raw = folder.write("raw\xff\xe2", "");
  EXPECT_TRUE(passes("host_paths", folder.path().c_str()));
  EXPECT_EQ(read_file(folder / "sub/nëw"), "made");
  EXPECT_NE(access(raw.c_str(), F_OK), 0);
}

TEST_F(Kernel32AndHost, RemovingALinkSparesItsTarget) {
  const std::string inside = folder.write("a/b/c", "kept");
  ASSERT_EQ(symlink("a/b", (folder / "link").c_str()), 0);
  EXPECT_TRUE(passes("remove_link", (folder / "link").c_str()));
  EXPECT_EQ(read_file(inside), "kept");
}

TEST_F(Kernel32AndHost, ByteLocksAreTheHostsToo) {
  const std::string path = folder.write("locked", "");
  const int descriptor = open(path.c_str(), O_RDWR);
  const auto ask = [&](int command, off_t byte) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
    EXPECT_EQ(fcntl(descriptor, command, &lock), 0);
    return lock.l_type;
  };
  ask(F_OFD_SETLK, 100);
  void* handle = nullptr;
  EXPECT_TRUE(passes("take_locks", path.c_str(), &handle));
  for (const auto& [byte, lock] :
       {std::pair{9, F_WRLCK}, {10, F_RDLCK}, {20, F_UNLCK}, {25, F_RDLCK}, {35, F_UNLCK}, {90, F_UNLCK}}) {
    EXPECT_EQ(ask(F_OFD_GETLK, byte), lock) << byte;
  }
  EXPECT_TRUE(dll.call("close_it", handle));
  EXPECT_EQ(ask(F_OFD_GETLK, 9), F_UNLCK);
  close(descriptor);
}

TEST_F(Kernel32AndHost, TheTimeZoneIsTheHosts) {
  setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
  EXPECT_TRUE(passes("host_zone"));
  unsetenv("TZ");
}

TEST_F(Kernel32AndHost, TheEnvironmentIsShared) {
  setenv("FROM_HOST", "süß", 1);
  EXPECT_TRUE(passes("host_environment"));
  EXPECT_STREQ(getenv("FROM_DLL"), "€");
}

TEST_F(Kernel32AndHost, ATerminalIsAConsole) {
  int keyboard = -1;
  int device = -1;
  char path[64];
  const winsize size{33, 101, 0, 0};
  ASSERT_EQ(openpty(&keyboard, &device, path, nullptr, &size), 0);
  ASSERT_EQ(write(keyboard, "né\n", 4), 4);
  ASSERT_TRUE(passes("terminal", static_cast<const char*>(path)));
  std::string shown;
  for (char letter = 0; letter != '!' && read(keyboard, &letter, 1) == 1;) shown += letter;
  EXPECT_CONTAINS(shown, "\x1b[0;31m€!");
  close(device);
  close(keyboard);
}

// glibc reads it once, at the first conversion.
const bool has_own_iconv_modules =
    is_emulated() && setenv("GCONV_PATH", output_path("debian-libc/lib/gconv").c_str(), 1) == 0;

TEST_F(Kernel32AndHost, OtherScriptsComeFromTheCLibrary) {
  ASSERT_EQ(has_own_iconv_modules, is_emulated());
  EXPECT_TRUE(passes("other_scripts"));
}

TEST_F(Kernel32AndHost, WhatCannotBeDoneFails) { EXPECT_TRUE(passes("refusals")); }

TEST_F(Kernel32AndHost, TheProcessHeapIsMalloc) {
  free(dll.call<void*>("allocate", size_t{100}));
  auto* text = dll.call<char*>("grow", static_cast<void*>(strdup("a block of twenty-three")), size_t{5000});
  EXPECT_STREQ(text, "a block of twenty-three");
  free(text);
}

TEST_F(Kernel32AndHost, ExitThreadEndsAThreadOfTheHost) {
  void* handles[2] = {};
  std::pair job(dll.symbol("take_and_exit"), +handles);
  const auto body = [](void* argument) -> void* {
    const auto [function, results] = *static_cast<decltype(job)*>(argument);
    LoadedDll::call_at<void>(function, results);
    return argument;
  };
  pthread_t thread = {};
  void* returned = nullptr;
  ASSERT_EQ(pthread_create(&thread, nullptr, body, &job), 0);
  ASSERT_EQ(pthread_join(thread, &returned), 0);
  EXPECT_EQ(returned, nullptr);
  EXPECT_TRUE(passes("after_exit", +handles));
}

}  // namespace
}  // namespace dlgraft::test
