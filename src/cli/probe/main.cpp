// dlgraft-probe LOADER LIBRARY DETAILED FUNCTION CACHE
// Makes one load, the first of its process, and writes what it cost to descriptor 3, each record ending in a zero byte.
// Before the load it does nothing that would warm either loader.
#include <dlfcn.h>
#include <dlgraft/dlgraft.h>
#include <sys/resource.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

constexpr int results = 3;

int64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

long private_dirty_bytes() {
  long kibibytes = 0;
  if (FILE* file = std::fopen("/proc/self/smaps_rollup", "re")) {
    for (char line[256]; std::fgets(line, sizeof line, file) != nullptr;)
      std::sscanf(line, "Private_Dirty: %ld", &kibibytes);
    std::fclose(file);
  }
  return kibibytes * 1024;
}

struct Job {
  bool uses_glibc;
  const char* library;
  bool is_detailed;      // with phases and memory, whose measuring would disturb the total
  const char* function;  // these two may be empty
  const char* cache;
};

void* load(const Job& job, dlgraft_error** error) {
  if (job.uses_glibc) return dlopen(job.library, RTLD_NOW);
  const bool has_options = job.is_detailed || *job.cache != '\0';
  dlgraft_options* options = has_options ? dlgraft_options_new() : nullptr;
  if (job.is_detailed) dlgraft_options_set_timing(options, true);
  if (*job.cache != '\0') dlgraft_options_set_cache_dir(options, job.cache);
  dlgraft_library* library = dlgraft_load_library(job.library, options, error);
  dlgraft_options_free(options);
  return library;
}

bool write_library(dlgraft_library* library, void* /*context*/) {
  if (dlgraft_library_origin(library) == DLGRAFT_ORIGIN_HOST) return true;
  dprintf(results, "library");
  for (int phase = DLGRAFT_PHASE_SEARCH; phase <= DLGRAFT_PHASE_INITIALIZE; ++phase) {
    dprintf(results, " %" PRIu64, dlgraft_library_phase_ns(library, static_cast<dlgraft_phase>(phase)));
  }
  dprintf(results, " %s%c", dlgraft_library_path(library), '\0');
  return true;
}

[[noreturn]] void fail(const char* subject, const char* cause) {
  dprintf(results, "error %s%s%c", subject, cause, '\0');
  std::_Exit(1);
}

}  // namespace

int main(int count, char** words) {
  if (count != 6) return 2;
  const Job job{std::strcmp(words[1], "glibc") == 0, words[2], *words[3] == '1', words[4], words[5]};
  const long dirty_before = job.is_detailed ? private_dirty_bytes() : 0;
  dlgraft_error* error = nullptr;
  now_ns();  // the clock's own first use
  const long faults_before = page_faults();

  const int64_t start = now_ns();
  void* const handle = load(job, &error);
  const int64_t load_ns = now_ns() - start;

  const long faults = page_faults() - faults_before;
  auto* const library = static_cast<dlgraft_library*>(handle);
  if (handle == nullptr) fail("", job.uses_glibc ? dlerror() : dlgraft_error_message(error));
  int64_t call_ns = 0;
  if (*job.function != '\0') {
    const int64_t call_start = now_ns();
    void* function = job.uses_glibc ? dlsym(handle, job.function) : dlgraft_get_symbol(library, job.function, nullptr);
    if (function == nullptr) fail(job.function, ": undefined symbol");
    reinterpret_cast<void (*)()>(function)();
    call_ns = now_ns() - call_start;
  }
  const long dirty = job.is_detailed ? private_dirty_bytes() - dirty_before : 0;
  const int origin = job.uses_glibc ? 0 : dlgraft_library_origin(library);
  dprintf(results, "load %" PRId64 " %" PRId64 " %ld %ld %d%c", load_ns, load_ns + call_ns, faults, dirty, origin,
          '\0');
  if (job.is_detailed && !job.uses_glibc) {
    write_library(library, nullptr);
    dlgraft_list_dependencies(library, write_library, nullptr);
  }
  std::_Exit(0);
}
