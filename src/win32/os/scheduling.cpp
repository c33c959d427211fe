#include "win32/os/scheduling.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "os/descriptor.h"
#include "os/error_check.h"
#include "os/file_system.h"
#include "os/thread_facts.h"

namespace dlgraft::os {

Result<void> start_detached_thread(void* (*routine)(void*), void* argument, size_t stack_size) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  size_t default_size = 0;
  pthread_attr_getstacksize(&attributes, &default_size);
  // Windows gives 1 MiB, and a C library may give less. dlgraft's own frames need some too.
  stack_size = std::max(stack_size, size_t{2} << 20);
  int error_number = stack_size > default_size ? pthread_attr_setstacksize(&attributes, stack_size) : 0;
  pthread_t thread = {};
  if (error_number == 0) error_number = pthread_create(&thread, &attributes, routine, argument);
  pthread_attr_destroy(&attributes);
  if (error_number != 0) return system_error(error_number, "cannot start a thread");
  return {};
}

void end_this_thread() { pthread_exit(nullptr); }
void yield_processor() { sched_yield(); }

std::vector<uint32_t> allowed_processors(uint32_t thread) {
  cpu_set_t set;
  if (sched_getaffinity(static_cast<pid_t>(thread), sizeof set, &set) != 0) return {};
  std::vector<uint32_t> processors;
  const auto count = static_cast<size_t>(CPU_COUNT(&set));
  for (uint32_t processor = 0; processors.size() < count; ++processor) {
    if (CPU_ISSET(processor, &set)) processors.push_back(processor);
  }
  return processors;
}

Result<void> set_allowed_processors(uint32_t thread, std::span<const uint32_t> processors) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const uint32_t processor : processors) CPU_SET(processor, &set);
  return checked(sched_setaffinity(static_cast<pid_t>(thread), sizeof set, &set), "cannot choose processors");
}

uint32_t current_processor() { return static_cast<uint32_t>(sched_getcpu()); }

std::vector<uint32_t> threads_of_this_process() {
  const auto names = list_directory("/proc/self/task");
  if (!names) return {kernel_thread_id()};
  std::vector<uint32_t> threads;
  for (const std::string& name : *names) threads.push_back(static_cast<uint32_t>(std::atoi(name.c_str())));
  return threads;
}

bool is_running(uint32_t thread) { return syscall(SYS_tgkill, getpid(), thread, 0) == 0; }

bool is_asleep(uint32_t thread) {
  const std::string status = read_system_file(concat("/proc/self/task/", thread, "/stat"));
  const size_t name_end = status.rfind(')');
  return name_end != std::string::npos && status.compare(name_end, 3, ") S") == 0;
}

Result<void> interrupt_thread(uint32_t thread, void (*handler)(void* signal_context)) {
  static constinit decltype(handler) installed = nullptr;
  static constinit int signal = 0;
  // Valgrind and emulators keep the highest few.
  for (int candidate = SIGRTMAX - 4; signal == 0 && candidate >= SIGRTMIN; --candidate) {
    struct sigaction action = {};
    if (sigaction(candidate, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    installed = handler;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
      const int error_number = errno;
      installed(context);
      errno = error_number;
    };
    if (sigaction(candidate, &action, nullptr) == 0) signal = candidate;
  }
  if (signal == 0) return system_error(EAGAIN, "no signal is free");
  return checked(syscall(SYS_tgkill, getpid(), thread, signal), "cannot interrupt the thread");
}

int niceness_of(uint32_t thread) { return getpriority(PRIO_PROCESS, thread); }

Result<void> set_niceness(uint32_t thread, int niceness) {
  return checked(setpriority(PRIO_PROCESS, thread, niceness), "cannot set the priority");
}

Result<void> set_thread_name(uint32_t thread, std::string_view name) {
  DLGRAFT_TRY_ASSIGN(const File file, open_file(concat("/proc/self/task/", thread, "/comm").c_str(), {.write = true}));
  return file.write_all(std::as_bytes(std::span(name.substr(0, 15))));
}

}  // namespace dlgraft::os
