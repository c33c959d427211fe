#include "glibc/scenario.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace dlgraft::test {
namespace {

constexpr unsigned seconds_until_hung = 180;

std::mutex notes_mutex;
// Never destroyed, as finalisers add to it while the process exits.
std::string& notes = *new std::string;

[[noreturn]] void throw_and_free(dlgraft_error* error) {
  const std::string message = dlgraft_error_message(error);
  dlgraft_error_free(error);
  throw std::runtime_error(message);
}

// Copies one byte through a pipe, which fails where the processor would fault.
bool kernel_can_copy(const void* from, void* to) {
  int ends[2];
  if (pipe(ends) != 0) throw std::runtime_error("no pipe");
  const bool copied = write(ends[1], from, 1) == 1 && read(ends[0], to, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return copied;
}

}  // namespace

extern "C" void host_note(const char* event) {
  const std::lock_guard lock(notes_mutex);
  notes += (notes.empty() ? "" : " ") + std::string(event);
}

std::string take_notes() {
  const std::lock_guard lock(notes_mutex);
  return std::exchange(notes, {});
}

const Loader Dlgraft::loader{"dlgraft",       dlgraft_dlopen,  dlgraft_dlmopen,        dlgraft_dlsym,
                             dlgraft_dlvsym,  dlgraft_dlclose, dlgraft_dlerror,        dlgraft_dladdr,
                             dlgraft_dladdr1, dlgraft_dlinfo,  dlgraft_dl_iterate_phdr};

void* Loader::must_open(const std::string& file, int mode) const {
  void* const handle = open(file.c_str(), mode);
  if (handle == nullptr) throw std::runtime_error(last_error());
  return handle;
}

std::string Loader::refusal(const std::string& file, int mode) const {
  void* const handle = open(file.c_str(), mode);
  if (handle == nullptr) return last_error();
  close(handle);
  return {};
}

bool Loader::is_loaded(const std::string& file) const {
  void* const handle = open(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) close(handle);
  return handle != nullptr;
}

Finished Loader::run_host(const std::string& host, std::vector<std::string> steps, const RunSettings& settings) const {
  steps.insert(steps.begin(), {elf_fixture("hosts/" + host), name});
  return run_built(steps, settings);
}

Finished Loader::run_unmodified(const std::vector<std::string>& command, RunSettings settings,
                                const std::string& preload) const {
  const std::string own = is_dlgraft() ? output_path("lib/dlgraft/libdlgraft-preload.so") : "";
  settings.environment.push_back("LD_PRELOAD=" + preload + ":" + own);
  return run_built(command, settings);
}

Library::Library(const Loader& loader, const std::string& file) {
  if (!loader.is_dlgraft()) {
    system_ = loader.must_open(file);
    return;
  }
  dlgraft_error* error = nullptr;
  dlgraft_ = dlgraft_load_library(file.c_str(), nullptr, &error);
  if (dlgraft_ == nullptr) throw_and_free(error);
  if (dlgraft_library_origin(dlgraft_) == DLGRAFT_ORIGIN_HOST) throw std::runtime_error(file + " is the host's copy");
}

void Library::free() {
  if (system_ != nullptr) dlclose(std::exchange(system_, nullptr));
  dlgraft_free_library(std::exchange(dlgraft_, nullptr));
}

void* Library::find(const char* name) const {
  return system_ ? dlsym(system_, name) : dlgraft_get_symbol(dlgraft_, name, nullptr);
}

void* Library::find(const char* name, const char* version) const {
  return system_ ? System::loader.find_version(system_, name, version)
                 : dlgraft_get_versioned_symbol(dlgraft_, name, version, nullptr);
}

void* Library::address(const char* name) const {
  void* const found = find(name);
  if (found == nullptr) throw std::runtime_error(std::string("no symbol ") + name);
  return found;
}

std::string elf_fixture(const std::string& name) { return fixture_path("elf/" + name); }

bool is_readable(const void* address) {
  char byte = 0;
  return kernel_can_copy(address, &byte);
}

bool is_writable(void* address) { return kernel_can_copy(address, address); }

int status_of_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    alarm(seconds_until_hung);
    const int status = body();
    std::fflush(nullptr);
    _exit(status);
  }
  return wait_for(child);
}

void run_scenario(void (*scenario)(const Loader&), const Loader& loader) {
  const bool must_fail = !loader.is_dlgraft() && System::must_fail();
  const int status = status_of_child([&]() -> int {
    if (must_fail && (!std::freopen("/dev/null", "w", stdout) || !std::freopen("/dev/null", "w", stderr))) return 0;
    try {
      scenario(loader);
    } catch (const std::exception& exception) {
      ADD_FAILURE() << exception.what();
    }
    // The finalisers of what is still loaded are part of the scenario.
    std::exit(testing::Test::HasFailure());
  });
  if (must_fail) {
    EXPECT_NE(status, 0) << "the system's loader passes it, and so the manual names a difference too many";
  } else {
    EXPECT_EQ(status, 0) << "the scenario's process failed; above 128, of a signal";
  }
}

}  // namespace dlgraft::test
