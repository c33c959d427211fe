// One suite for two loaders. Each scenario runs against the system's, which shows that the expectations are right, and
// against dlgraft. reference.cpp knows glibc's; tests/musl has the same for musl's. Each run has a process of its own,
// so that neither loader finds what the other has left.
#pragma once

#include <dlgraft/dlfcn.h>

#include <functional>
#include <string>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {

// Since 2.37, glibc may finalise a library before one that needs it, if it has bound to that one.
bool glibc_finalizes_users_first();

// Where dlgraft departs from glibc on purpose. docs/glibc.md has a row for each.
enum class Difference {
  absent_from_the_system_loaders_list,
  unique_symbols_do_not_pin,
  unloads_when_the_last_thread_destructor_has_run,
  initializers_block_no_other_thread,
  child_of_fork_can_always_load,
  stack_never_becomes_executable,
  segments_need_no_page_alignment,
  relr_needs_no_marker_version,
  more_relocation_types,
  damaged_images_are_refused,
  static_tls_comes_from_a_reserve,
  descriptors_keep_vector_registers,
  current_folder_is_not_searched,
  host_opened_libraries_are_local,
  missing_function_aborts,
  exception_from_an_initializer_is_an_error,
  a_path_means_the_file_that_is_there_now,
  lookups_wait_for_no_load,
  malloc_may_load,
  free_does_not_wait_for_a_stuck_walk,
  exit_does_not_wait_for_a_stuck_initializer,
  wrappers_keep_the_caller,
  ifunc_argument_is_whole,
};

struct Loader {
  const char* name;
  void* (*open)(const char*, int);
  void* (*open_in)(Lmid_t, const char*, int);
  void* (*find)(void*, const char*);
  void* (*find_version)(void*, const char*, const char*);
  int (*close)(void*);
  char* (*last_error)();
  int (*locate)(const void*, Dl_info*);
  int (*locate_more)(const void*, Dl_info*, void**, int);
  int (*info)(void*, int, void*);
  int (*iterate)(int (*)(dl_phdr_info*, size_t, void*), void*);

  bool is_dlgraft() const { return open == dlgraft_dlopen; }
  // True for dlgraft, and for a glibc that has come to do the same. Throws if the manual has no row for it.
  bool has(Difference difference) const;

  // Throws if it fails.
  void* must_open(const std::string& file, int mode = RTLD_NOW) const;
  // Empty if the file loads.
  std::string refusal(const std::string& file, int mode = RTLD_NOW) const;
  bool is_loaded(const std::string& file) const;
  // Runs one of fixtures/elf/hosts, with the steps of steps.h.
  Finished run_host(const std::string& host, std::vector<std::string> steps, const RunSettings& settings = {}) const;
  // Runs a program that knows nothing of dlgraft, as `dlgraft run` would if this is dlgraft.
  Finished run_unmodified(const std::vector<std::string>& command, RunSettings settings = {},
                          const std::string& preload = {}) const;
};

struct System {
  static const Loader loader;
  static const char* const libc_file;  // a part of its path
  // Whether its loader cannot pass the running test, for a difference that the manual names.
  static bool must_fail();
  static std::string default_folder();
  static size_t bytes_in_use();
};
struct Dlgraft {
  static const Loader loader;
};

// By dlopen, or by dlgraft_load_library. Whatever fails throws, as does a load that dlgraft answers with the host's
// copy.
class Library {
 public:
  Library(const Loader& loader, const std::string& file);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { free(); }

  void free();
  // These two give null for a symbol that is not there.
  void* find(const char* name) const;
  void* find(const char* name, const char* version) const;
  void* address(const char* name) const;

  template <typename T>
  T& variable(const char* name) const {
    return *static_cast<T*>(address(name));
  }
  template <typename Result = int, typename... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address(name))(arguments...);
  }
  // "ok", or the check in the fixture that failed.
  std::string check(const char* name = "check") const { return call<const char*>(name); }

 private:
  void* system_ = nullptr;
  dlgraft_library* dlgraft_ = nullptr;
};

// A file below fixtures/elf, as built.
std::string elf_fixture(const std::string& name);

// What has been given to host_note since the last call, with spaces between.
std::string take_notes();

// These two ask the kernel, and so do not fault.
bool is_readable(const void* address);
bool is_writable(void* address);

// Runs `body` in a child process, and returns its exit status or 128 plus its signal. A child that hangs is ended.
int status_of_child(const std::function<int()>& body);
void run_scenario(void (*scenario)(const Loader&), const Loader& loader);

template <typename>
class Scenario : public testing::Test {};

struct LoaderName {
  template <typename T>
  static std::string GetName(int) {
    return T::loader.name;
  }
};

}  // namespace dlgraft::test

#define SCENARIO_SUITE(Suite)                             \
  template <typename T>                                   \
  class Suite : public Scenario<T> {};                    \
  using Suite##Loaders = testing::Types<System, Dlgraft>; \
  TYPED_TEST_SUITE(Suite, Suite##Loaders, LoaderName)

// The body that follows has the parameter `loader`.
#define SCENARIO(Suite, Name)                                               \
  void Suite##Name(const Loader& loader);                                   \
  TYPED_TEST(Suite, Name) { run_scenario(Suite##Name, TypeParam::loader); } \
  void Suite##Name(const Loader& loader)

// That a run of a host ends well, having printed `lines`.
#define EXPECT_PRINTS(run, lines)                                                                         \
  do {                                                                                                    \
    const ::dlgraft::test::Finished finished = run;                                                       \
    EXPECT_TRUE(finished.status == 0 && finished.out == (lines)) << "expected:\n" << (lines) << finished; \
  } while (false)
