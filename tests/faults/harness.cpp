#include "faults/harness.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

// The libraries of glibc/synthetic.h can name it.
extern "C" void host_note(const char*) {}
// LeakSanitizer's, which _exit would pass by.
extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace dlgraft::test {
namespace {

enum ChildStatus { said_no = 0, has_failed = 1, said_yes = 2 };

size_t mapped_bytes(bool with_heap_and_stack) {
  size_t total = 0;
  std::istringstream maps(read_file("/proc/self/maps"));
  for (std::string line; std::getline(maps, line);) {
    if (!with_heap_and_stack && (line.ends_with("[heap]") || line.ends_with("[stack]"))) continue;
    total += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return total;
}

}  // namespace

bool ask_child(const std::function<bool()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(600);
    bool answer = false;
    EXPECT_NO_THROW(answer = body());
    if (__lsan_do_leak_check != nullptr) __lsan_do_leak_check();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? has_failed : answer ? said_yes : said_no);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_FALSE(WIFSIGNALED(status)) << "the child died: " << strsignal(WTERMSIG(status));
  EXPECT_TRUE(WEXITSTATUS(status) == said_no || WEXITSTATUS(status) == said_yes) << "the child failed";
  return WEXITSTATUS(status) == said_yes;
}

void in_child(const std::function<void()>& body) {
  EXPECT_TRUE(ask_child([&] {
    body();
    return true;
  }));
}

void cap_memory_and_time(size_t megabytes, unsigned seconds) {
  const auto cap = [](auto resource, rlim_t value) {
    const rlimit limit{value, value};
    EXPECT_EQ(setrlimit(resource, &limit), 0);
  };
  // A sanitizer needs more address space than any cap would leave.
  if (!is_sanitized) cap(RLIMIT_AS, mapped_bytes(true) + (megabytes << 20));
  cap(RLIMIT_CPU, is_emulated() || is_sanitized ? 20 * seconds : seconds);
}

Footprint Footprint::now() {
  // A sanitizer maps memory as it goes, and an emulator does not say which mapping is the heap.
  Footprint footprint{.mapped_bytes = is_sanitized || is_emulated() ? 0 : test::mapped_bytes(false)};
  for (int descriptor = 0; descriptor < 64; ++descriptor) footprint.descriptors += fcntl(descriptor, F_GETFD) >= 0;
  footprint.heap_bytes = test::heap_bytes();
  return footprint;
}

std::ostream& operator<<(std::ostream& stream, const Footprint& footprint) {
  return stream << footprint.heap_bytes << " bytes of heap, " << footprint.mapped_bytes << " mapped, "
                << footprint.descriptors << " descriptors";
}

int answer_of(dlgraft_library* plugin) {
  void* answer = dlgraft_get_symbol(plugin, "answer", nullptr);
  if (answer == nullptr) return 0;
  if (dlgraft_library_format(plugin) == DLGRAFT_FORMAT_PE) return LoadedDll::call_at(answer);
  return reinterpret_cast<int (*)()>(answer)();
}

}  // namespace dlgraft::test
