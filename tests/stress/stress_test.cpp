// Threads load, free, look up, walk and fork at random, with a malloc and a signal handler that ask about addresses,
// until the process exits under them. DLGRAFT_TEST_SEEDS sets the number of processes.
#include <dlgraft/dlfcn.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "support/files.h"

extern "C" [[gnu::weak]] void __asan_init();

namespace dlgraft::test {
namespace {

struct Plugin {
  std::string path;
  const char* symbol;
};

// None of these is destroyed, as the threads outlive main.
const std::vector<Plugin>& plugins =
    *new std::vector<Plugin>{{fixture_path("faults/libthrowing.so"), "throw_and_catch"},
                             {fixture_path("faults/libplugin.so"), "answer"},
                             {fixture_path("elf/tls_models/libinitial_exec.so"), "counter_address"},
                             {fixture_path("elf/plain_dlfcn/libcaller.so"), "call_dlsym"},
                             {fixture_path("elf/unloading/libunique.so"), "_ZZ12shared_countvE5count"},
                             {fixture_path("elf/unloading/libunique_too.so"), "_ZZ12shared_countvE5count"},
                             {fixture_path("windows/faults_plugin.dll"), "gate"}};

// Relaxed, so that the test orders nothing that the loader should.
constexpr auto relaxed = std::memory_order_relaxed;
std::atomic<void*> lasting_function{nullptr};
std::atomic<void*> recent_address{nullptr};  // its library may be going, or gone
std::atomic<int> steps{0};
std::atomic<int> allocations{0};
std::atomic<int> signals{0};
thread_local bool asks_in_malloc = false;

void require(bool condition, const char* what) {
  if (condition) return;
  dprintf(STDERR_FILENO, "%s: %s\n", what, dlgraft_dlerror());
  _exit(1);
}

void walk() {
  const auto read = [](dl_phdr_info* info, size_t, void* sum) {
    *static_cast<size_t*>(sum) += std::strlen(info->dlpi_name) + info->dlpi_phdr[info->dlpi_phnum - 1].p_type;
    return 0;
  };
  size_t sum = 0;
  require(dlgraft_dl_iterate_phdr(read, &sum) == 0 && sum != 0, "walk");
}

void ask_about_addresses() {
  Dl_info info{};
  dl_find_object object{};
  void* const lasting = lasting_function.load(relaxed);
  require(dlgraft_dladdr(lasting, &info) != 0 && info.dli_saddr == lasting, "dladdr");
  require(_dl_find_object(lasting, &object) == 0 && object.dlfo_map_start == info.dli_fbase, "_dl_find_object");
  dlgraft_dladdr(recent_address.load(relaxed), &info);
  _dl_find_object(recent_address.load(relaxed), &object);
}

void on_allocation(const volatile void* /*block*/, size_t /*size*/) {
  if (!std::exchange(asks_in_malloc, false)) return;
  ask_about_addresses();
  allocations.fetch_add(1, relaxed);
  asks_in_malloc = true;
}

void on_signal(int) {
  const int saved_errno = errno;
  ask_about_addresses();
  walk();
  signals.fetch_add(1, relaxed);
  errno = saved_errno;
}

void* open_at_random(std::mt19937& random) {
  const Plugin& plugin = plugins[random() % plugins.size()];
  // Each copy in a namespace of its own would take static TLS.
  const bool is_apart = random() % 4 == 0 && plugin.path.find("initial_exec") == std::string::npos;
  void* const handle = is_apart ? dlgraft_dlmopen(LM_ID_NEWLM, plugin.path.c_str(), RTLD_NOW)
                                : dlgraft_dlopen(plugin.path.c_str(), RTLD_NOW | (random() % 2 ? RTLD_GLOBAL : 0));
  require(handle != nullptr, "dlopen");
  void* const symbol = dlgraft_dlsym(handle, plugin.symbol);
  require(symbol != nullptr, "dlsym");
  recent_address.store(symbol, relaxed);
  if (std::strstr(plugin.symbol, "counter_address")) require(*reinterpret_cast<int* (*)()>(symbol)() == 42, "TLS");
  if (std::strstr(plugin.symbol, "answer")) require(reinterpret_cast<int (*)()>(symbol)() == 42, "answer");
  if (std::strstr(plugin.symbol, "throw")) require(*reinterpret_cast<const char* (*)()>(symbol)() == 'o', "throw");
  if (std::strstr(plugin.symbol, "dlsym")) {
    // If a global library has it, that one must now stay.
    void* const found = reinterpret_cast<void* (*)(void*, const char*)>(symbol)(RTLD_DEFAULT, "counter_address");
    require(found == nullptr || *reinterpret_cast<int* (*)()>(found)() == 42, "RTLD_DEFAULT");
  }
  return handle;
}

void fork_and_load(std::mt19937& random) {
  // AddressSanitizer's malloc may stay locked in the child.
  if (__asan_init != nullptr) return;
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    // A parent that is exiting holds libc's lock on its exit handlers, which no loader can free for the child.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    alarm(60);
    dlgraft_dlclose(open_at_random(random));
    walk();
    _exit(0);
  }
  int status = -1;
  require(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0, "child");
}

[[noreturn]] void work(unsigned seed) {
  std::mt19937 random(seed);
  std::array<void*, 2> handles{};
  for (asks_in_malloc = true;; steps.fetch_add(1, relaxed)) {
    void*& handle = handles[random() % handles.size()];
    const auto choice = random() % 64;
    if (choice < 40 && handle == nullptr) {
      handle = open_at_random(random);
    } else if (choice < 40) {
      require(dlgraft_dlclose(std::exchange(handle, nullptr)) == 0, "dlclose");
    } else if (choice < 52) {
      walk();
    } else if (choice < 60) {
      require(dlgraft_dlsym(RTLD_DEFAULT, "qsort") && !dlgraft_dlsym(RTLD_DEFAULT, "absent"), "global lookup");
    } else if (choice < 63) {
      require(dlgraft_dlopen("libabsent.so", RTLD_NOW) == nullptr, "refusal");
    } else {
      fork_and_load(random);
    }
  }
}

[[noreturn]] void run_until_exit(unsigned seed) {
  alarm(120);
  lasting_function =
      dlgraft_dlsym(dlgraft_dlopen(fixture_path("elf/link_options/libbfd.so").c_str(), RTLD_NOW), "check");
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  std::mt19937 random(seed);
  std::array<pthread_t, 4> threads{};
  for (pthread_t& thread : threads) {
    std::thread started(work, static_cast<unsigned>(random()));
    thread = started.native_handle();
    started.detach();
  }
  while (steps.load(relaxed) < 3000 || allocations.load(relaxed) == 0 || signals.load(relaxed) == 0) {
    pthread_kill(threads[random() % threads.size()], SIGPROF);
    usleep(200);
  }
  std::exit(0);
}

TEST(Stress, LoadsFreesWalksLookupsForksAndExit) {
  const char* const given = std::getenv("DLGRAFT_TEST_SEEDS");
  for (unsigned seed = 1; seed <= (given != nullptr ? std::stoul(given) : 4) && !HasFailure(); ++seed) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) run_until_exit(seed);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0) << "seed " << seed;
  }
}

}  // namespace
}  // namespace dlgraft::test

extern "C" {
void host_note(const char* /*event*/) {}

#ifdef DLGRAFT_SANITIZED
void __sanitizer_malloc_hook(const volatile void* block, size_t size) { dlgraft::test::on_allocation(block, size); }
// The threads are still at work when the process ends.
int __lsan_is_turned_off() { return 1; }
#else
void* __libc_malloc(size_t size);
void* malloc(size_t size) noexcept { return dlgraft::test::on_allocation(nullptr, size), __libc_malloc(size); }
#endif
}
