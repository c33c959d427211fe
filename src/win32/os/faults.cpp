#include "win32/os/faults.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/error.h"
#include "os/thread.h"

namespace dlgraft::os {
namespace {

struct Chain {
  int signal;
  bool installed = false;
  struct sigaction earlier = {};
};

constinit Mutex mutex;
constinit Chain chains[] = {{SIGSEGV}, {SIGBUS}, {SIGILL}, {SIGFPE}, {SIGTRAP}};
constinit std::atomic<FaultHandler> fault_handler{nullptr};

struct sigaction& earlier_action(int signal) {
  return std::ranges::find(chains, signal, &Chain::signal)->earlier;
}

bool is_function(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

// Does what the kernel would have done with the earlier action.
void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction earlier = earlier_action(signal);
  const bool was_sent = info->si_code <= 0;
  if (!is_function(earlier)) {
    if (was_sent && earlier.sa_handler == SIG_IGN) return;
    std::signal(signal, SIG_DFL);
    // A fault comes again when the handler returns, and leaves a core file with its true cause.
    if (was_sent || signal == SIGTRAP) std::raise(signal);
    return;
  }
  if ((static_cast<unsigned>(earlier.sa_flags) & SA_RESETHAND) != 0) earlier_action(signal).sa_handler = SIG_DFL;
  sigset_t mask;
  sigorset(&mask, &earlier.sa_mask, &static_cast<ucontext_t*>(context)->uc_sigmask);
  if ((earlier.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, signal);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void on_signal(int signal, siginfo_t* info, void* context) {
  const int error_number = errno;
  const FaultHandler handler = fault_handler.load();
  const bool handled = handler != nullptr && info->si_code > 0 && handler(Fault{info, context});
  errno = error_number;
  if (!handled) pass_on(signal, info, context);
}

Result<void> install(Chain& chain) {
  if (chain.installed) return {};
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  // In two steps, so that another thread's fault finds the earlier action in place.
  if (sigaction(chain.signal, nullptr, &chain.earlier) != 0 || sigaction(chain.signal, &action, nullptr) != 0) {
    return system_error(errno, "cannot install a signal handler");
  }
  chain.installed = true;
  return {};
}

void uninstall(Chain& chain) {
  struct sigaction current = {};
  if (!chain.installed || sigaction(chain.signal, nullptr, &current) != 0 || current.sa_sigaction != on_signal) return;
  chain.installed = sigaction(chain.signal, &chain.earlier, nullptr) != 0;
}

}  // namespace

bool is_readable(Address address) {
  // The kernel reads the new mask before it finds that the request is unknown.
  constexpr int no_request = -1;
  constexpr size_t mask_size = 8;
  const uint64_t aligned = align_down(address.value, mask_size);
  const int error_number = errno;
  const bool refused = syscall(SYS_rt_sigprocmask, no_request, aligned, nullptr, mask_size) != 0 && errno == EINVAL;
  errno = error_number;
  return aligned != 0 && refused;
}

bool Fault::has_earlier_handler() const { return is_function(earlier_action(static_cast<siginfo_t*>(info)->si_signo)); }

std::optional<Address> Fault::alternate_stack_top(Address interrupted_sp) const {
  const stack_t& stack = static_cast<ucontext_t*>(context)->uc_stack;
  const Address low = address_of(stack.ss_sp);
  if (address_of(context) - low >= stack.ss_size || interrupted_sp - low < stack.ss_size) return std::nullopt;
  return low + stack.ss_size;
}

void Fault::restore_signal_mask() const {
  pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
}

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

Result<void> set_fault_handler(FaultHandler handler) {
  const Locked locked(mutex);
  for (Chain& chain : chains) {
    if (handler == nullptr) {
      uninstall(chain);
    } else {
      DLGRAFT_TRY(install(chain));
    }
  }
  fault_handler = handler;
  return {};
}

void offer_alternate_stack(MemoryRange stack) {
  stack_t current = {};
  if (sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
  const stack_t offered = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  sigaltstack(&offered, nullptr);
}

void withdraw_alternate_stack(MemoryRange stack) {
  stack_t current = {};
  if (sigaltstack(nullptr, &current) != 0 || current.ss_sp != stack.data()) return;
  current.ss_flags = SS_DISABLE;
  sigaltstack(&current, nullptr);
}

}  // namespace dlgraft::os
