// The checks themselves are in fixtures/crt, where they run as Windows code, so that Wine can run them too.
#include <pty.h>
#include <unistd.h>

#include <csignal>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"
#include "win32/export_table.h"

namespace dlgraft::test {
namespace {

class CRuntime : public testing::Test {
 protected:
  Finished run_dll(const char* name, RunSettings settings = {}) const {
    settings.environment.push_back("TMP=" + folder_.path());
    return run_built({fixture_path("windows/run-dll"), dll_path(name)}, settings);
  }

  Finished play(const std::string& scenario, const std::string& input = "") const {
    return run_dll("crt_scenarios", {{"SCENARIO=" + scenario, "CRT_FILE=" + folder_ / "file"}, input});
  }

  // In a session of its own, whose terminal is the one at `keyboard`, if that is one.
  Finished play_family(const std::string& dll, const std::string& scenario, const std::string& keyboard = "") const {
    const std::string input = keyboard.empty() ? source_path("tests/wine/input.txt") : keyboard;
    std::vector<std::string> command{"sh", "-c", R"(exec "$@" <"$0")", input, "setsid", "--wait"};
    if (!keyboard.empty()) command.emplace_back("--ctty");
    for (const std::string& word : emulator()) command.push_back(word);
    command.insert(command.end(), {fixture_path("windows/run-dll"), dll_path("crt_" + dll + "_families")});
    return run(command, {{"SCENARIO=" + scenario, "TMP=" + folder_.path()}});
  }

  std::string written_file() const { return read_file(folder_ / "file"); }

 private:
  TemporaryFolder folder_;
};

TEST_F(CRuntime, MsvcrtPassesItsChecks) {
  const Finished finished = run_dll("crt_msvcrt");
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_CONTAINS(finished.out, "control_word: ok\r\n");
}

TEST_F(CRuntime, UcrtbasePassesItsChecks) {
  const Finished finished = run_dll("crt_ucrt");
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_CONTAINS(finished.out, "float_environment: ok\r\n");
}

TEST_F(CRuntime, EveryFamilyPassesItsChecks) {
  for (const char* dll : {"msvcrt", "ucrt"}) {
    for (const char* scenario : {"", "streams", "no_console"}) {
      const Finished finished = play_family(dll, scenario);
      EXPECT_EQ(finished.status, 0) << finished;
      EXPECT_CONTAINS(finished.out, ": ok\r\n");
    }
  }
}

TEST_F(CRuntime, TheConsoleIsTheControllingTerminal) {
  int keyboard = -1;
  int device = -1;
  char path[64];
  termios modes{};
  ASSERT_EQ(openpty(&keyboard, &device, path, nullptr, nullptr), 0);
  ASSERT_EQ(tcgetattr(device, &modes), 0);
  modes.c_lflag &= ~tcflag_t{ECHO};
  ASSERT_EQ(tcsetattr(device, TCSANOW, &modes), 0);
  const std::string_view keys = "k\rl€😀";
  ASSERT_EQ(write(keyboard, keys.data(), keys.size()), std::ssize(keys));
  const Finished finished = play_family("ucrt", "terminal", path);
  ASSERT_EQ(finished.status, 0) << finished;
  std::string shown;
  for (char letter = 0; letter != '!' && read(keyboard, &letter, 1) == 1;) shown += letter;
  EXPECT_EQ(shown, "aabc1212aabc1212l😀!");
  EXPECT_TRUE(tcgetattr(keyboard, &modes) == 0 && (modes.c_lflag & ICANON) != 0);
  close(device);
  close(keyboard);
}

TEST_F(CRuntime, EachFatalEndHasItsCause) {
  for (const auto& [name, cause] : {std::pair{"_wassert", "an assertion failed in a DLL: x, file y, line 7"},
                                    {"_amsg_exit", "runtime error R6005"},
                                    {"__report_gsfailure", "overran a buffer"},
                                    {"_invoke_watson", "invalid parameter"},
                                    {"_invalid_parameter_noinfo_noreturn", "invalid parameter"},
                                    {"_purecall", "pure virtual"},
                                    {"terminate", "std::terminate"}}) {
    const Finished finished = play_family("ucrt", name);
    EXPECT_EQ(finished.status, 128 + SIGABRT) << name;
    EXPECT_CONTAINS(finished.err, cause);
  }
}

TEST_F(CRuntime, ServesTheStartUpCodeOfOlderCompilers) {
  const Finished finished = run_dll("crt_old_start_up");
  EXPECT_EQ(finished.status, 0) << finished;
}

TEST_F(CRuntime, WhatATlsCallbackFreesLastsThroughDllMain) {
  const Finished finished = run_dll("crt_late_use");
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.out, "thread: 528\r\nprocess: 528\r\n");
}

TEST_F(CRuntime, StandardStreamsAreTheHostsInTextMode) {
  const Finished finished = play("echo", "41 and the rest\r\n");
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, "42 and the rest\r\n");
  EXPECT_EQ(finished.err, "to stderr");
}

TEST_F(CRuntime, StdoutCanBeReopened) {
  const Finished finished = play("redirect");
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, "");
  EXPECT_EQ(written_file(), "redirected\n");
}

TEST_F(CRuntime, TheHostsExitRunsHandlersAndFlushesStreams) {
  const Finished finished = play("return");
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, "registered second\r\nregistered first\r\n");
  EXPECT_EQ(written_file(), "never closed\r\n");
}

TEST_F(CRuntime, ExitRunsHandlersOnceAndFlushesStreams) {
  const Finished finished = play("exit");
  EXPECT_EQ(finished.status, 5);
  EXPECT_EQ(finished.out, "registered second\r\nregistered first\r\n");
  EXPECT_EQ(written_file(), "never closed\r\n");
}

TEST_F(CRuntime, ImmediateExitDoesNeither) {
  const Finished finished = play("_exit");
  EXPECT_EQ(finished.status, 6);
  EXPECT_EQ(finished.out, "");
  EXPECT_EQ(written_file(), "");
}

TEST_F(CRuntime, AnUnhandledSignalEndsWithStatusThree) { EXPECT_EQ(play("raise").status, 3); }

TEST_F(CRuntime, AbortCallsItsSignalHandlerAndNamesTheDll) {
  const Finished finished = play("abort");
  EXPECT_EQ(finished.status, 128 + SIGABRT);
  EXPECT_EQ(finished.out, "signal 22\r\n");
  EXPECT_CONTAINS(finished.err, "called abort()");
  EXPECT_CONTAINS(finished.err, "crt_scenarios.dll");
}

TEST_F(CRuntime, AFailedAssertionIsQuoted) {
  const Finished finished = play("assert");
  EXPECT_EQ(finished.status, 128 + SIGABRT);
  EXPECT_CONTAINS(finished.err, "!is_playing(\"assert\"), file fixtures/crt/scenarios.c, line ");
}

// GoogleTest has removed its own arguments from this process's.
TEST_F(CRuntime, CountsOnlyTheArgumentsThatTheHostHasKept) {
  const win32::ExportRecord* count = win32::find_export(win32::Provider::msvcrt, "__argc");
  EXPECT_EQ(*static_cast<const int*>(count->address()), 1);
}

#ifdef HAS_MINGW
TEST_F(CRuntime, CarriesMinGWsLibraries) {
  const Finished finished = run_dll("crt_mingw/libraries");
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.out,
            "xxx\r\nnumbers.txt 10 14.5\r\nremoved 2\r\n4000 whole lines\r\n1.414213562373095048801688724210\r\n");
}
#endif

}  // namespace
}  // namespace dlgraft::test
