// Hardware faults, and the signal handlers that they take.
#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <thread>

#include "seh/guarded.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

const int* const wild = reinterpret_cast<const int*>(16);

struct sigaction action_for(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  return action;
}

class Faults : public WithEscapes {
 protected:
  ~Faults() override {
    dlgraft_set_hardware_exceptions(false, nullptr);
    sigaction(SIGSEGV, &original_, nullptr);
    munmap(page, 1);
  }

  static void enable() { ASSERT_EQ(dlgraft_set_hardware_exceptions(true, nullptr), DLGRAFT_OK); }

  // A host that maps its memory when it is first touched.
  void install_repairing_handler() {
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* info, void*) {
      signals_seen = signals_seen + 1;
      if (info->si_code > 0) mprotect(info->si_addr, 1, PROT_READ);
    };
    signals_seen = 0;
    sigaction(SIGSEGV, &action, nullptr);
  }

  int* const page = static_cast<int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  static inline volatile int signals_seen = 0;

 private:
  const struct sigaction original_ = action_for(SIGSEGV);
};

TEST_F(Faults, AreSignalsUnlessTheHostAsks) {
  EXPECT_EQ(action_for(SIGSEGV).sa_handler, SIG_DFL);
  EXPECT_EXIT(exception_of("read_from", wild), testing::KilledBySignal(SIGSEGV), "");
  enable();
  EXPECT_NE(action_for(SIGSEGV).sa_handler, SIG_DFL);
  dlgraft_set_hardware_exceptions(false, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) EXPECT_EQ(action_for(signal).sa_handler, SIG_DFL);
}

TEST_F(Faults, EndAGuardedCallAgainAndAgain) {
  enable();
  for (int i = 0; i < 3; ++i) {
    EXPECT_CONTAINS(exception_of("read_from", wild),
                    "exception 0xc0000005 (access violation reading 0x10)\n  at seh_escapes.dll+0x");
  }
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  EXPECT_TRUE(sigisemptyset(&blocked));
}

TEST_F(Faults, AreReportedWhereNothingHandlesThem) {
  enable();
  EXPECT_DEATH(dll.call("read_from", wild), "unhandled exception 0xc0000005 .access violation reading 0x10.\n  at seh");
  EXPECT_DEATH(exception_of("fail_fast"), "ends the process with exception 0xc0000409 .__fastfail with code 7");
}

void fault_in_the_host() { static_cast<void>(*static_cast<const volatile int*>(wild)); }

TEST_F(Faults, OfTheHostStaySignals) {
  enable();
  EXPECT_EXIT(exception_from(fault_in_the_host), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT(exception_of("call_in_try", callback<fault_in_the_host>()), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT(std::raise(SIGFPE), testing::KilledBySignal(SIGFPE), "");
}

TEST_F(Faults, ReachTheEarlierHandlerUnlessTaken) {
  install_repairing_handler();
  enable();
  EXPECT_CONTAINS(exception_of("read_from", page), "access violation");
  EXPECT_EQ(signals_seen, 0);
  EXPECT_EQ(dll.call("read_from", page), 0);
  EXPECT_EQ(signals_seen, 1);
  mprotect(page, 1, PROT_NONE);
  EXPECT_EQ(*static_cast<volatile int*>(page), 0);
  std::raise(SIGSEGV);
  EXPECT_EQ(signals_seen, 3);
}

TEST_F(Faults, AreHandledOffTheHostsSmallSignalStack) {
  enable();
  std::thread([&] {
    constexpr size_t below = 1 << 16;
    std::string memory(below + static_cast<size_t>(SIGSTKSZ), 'x');
    stack_t stack = {.ss_sp = &memory[below], .ss_flags = 0, .ss_size = memory.size() - below};
    ASSERT_EQ(sigaltstack(&stack, nullptr), 0);
    EXPECT_CONTAINS(exception_of("read_from", wild), "access violation");
    EXPECT_CONTAINS(exception_of("recurse", &signals_seen), "stack overflow");
    EXPECT_GE(memory.find_first_not_of('x'), below);
    stack.ss_flags = SS_DISABLE;
    sigaltstack(&stack, nullptr);
  }).join();
}

TEST_F(Faults, AStackOverflowIsSurvived) {
  enable();
  const auto overflow = [&] {
    const int depth = 0;
    for (int i = 0; i < 2; ++i) {
      const std::string message = exception_of("recurse", &depth);
      EXPECT_EQ(first_line(message), "exception 0xc00000fd (stack overflow)");
      EXPECT_CONTAINS(message, "more frames");
    }
  };
  // With pages larger than its own, qemu lets the first thread write into a guard page that it calls unreadable.
  if (!is_emulated() || getpagesize() == 4096) overflow();
  std::thread(overflow).join();
}

#ifdef __x86_64__  // ARM64 does not trap a division
TEST_F(Faults, TellTheTwoFaultsOfADivisionApart) {
  enable();
  const int64_t divisors[] = {1, 0, -1};
  EXPECT_CONTAINS(exception_of("divide", 1, 0), "integer divide by zero");
  EXPECT_CONTAINS(exception_of("divide", INT_MIN, -1), "integer overflow");
  EXPECT_CONTAINS(exception_of("divide_by_element", INT64_MIN, divisors, size_t{0}), "integer divide by zero");
  EXPECT_CONTAINS(exception_of("divide_by_element", INT64_MIN, divisors, size_t{1}), "integer overflow");
}
#endif

}  // namespace
}  // namespace dlgraft::test
