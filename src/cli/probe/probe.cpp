#include "cli/probe/probe.h"

#include <alloca.h>
#include <dlfcn.h>
#include <dlgraft/dlgraft.h>
#include <dlgraft/windows.h>
#include <sys/resource.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <span>
#include <string_view>

#include "cli/probe/dirty_memory.h"

namespace dlgraft::probe {
namespace {

constexpr int results = 3;
constexpr int fixed_words = 5;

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

[[noreturn]] void fail(const char* subject, const char* cause) {
  dprintf(results, "error %s%s%c", subject, cause, '\0');
  std::_Exit(1);
}

struct Load {
  const char* name;
  void* handle = nullptr;

  dlgraft_library* library() const { return static_cast<dlgraft_library*>(handle); }
};

struct Job {
  bool uses_glibc;
  bool is_detailed;      // with phases and memory, whose measuring would disturb the total
  const char* function;  // these two may be empty
  const char* cache;
  bool has_namespace = false;
  std::span<char*> pairs = {};  // all of them, as probe.h lists them
  bool has_load_options = false;
  std::span<Load> globals = {};
  std::span<Load> timed = {};
};

enum class Scope : bool { local, global };

// Either loader. It does nothing until its first load, so that all of its setting up is timed.
class Loader {
 public:
  explicit Loader(const Job& job) : job_(job), glibc_space_(job.has_namespace ? LM_ID_NEWLM : LM_ID_BASE) {}

  void load(std::span<Load> loads, Scope scope) {
    for (Load& load : loads) {
      load.handle = job_.uses_glibc ? load_with_glibc(load.name, scope) : load_with_dlgraft(load.name, scope);
    }
  }

  void finish() {
    if (!job_.uses_glibc) dlgraft_options_free(options_);
  }

  void* symbol(const Load& load, const char* name) const {
    return job_.uses_glibc ? dlsym(load.handle, name) : dlgraft_get_symbol(load.library(), name, nullptr);
  }

 private:
  // dlmopen refuses RTLD_GLOBAL, but the first library of a namespace is its global scope.
  void* load_with_glibc(const char* name, Scope scope) {
    const bool is_first_in_namespace = glibc_space_ == LM_ID_NEWLM;
    const int mode = RTLD_NOW | (scope == Scope::global && !is_first_in_namespace ? RTLD_GLOBAL : 0);
    void* const handle = job_.has_namespace ? dlmopen(glibc_space_, name, mode) : dlopen(name, mode);
    if (handle == nullptr) fail("", dlerror());
    if (is_first_in_namespace) dlinfo(handle, RTLD_DI_LMID, &glibc_space_);
    return handle;
  }

  void* load_with_dlgraft(const char* name, Scope scope) {
    const bool needs_options = job_.is_detailed || *job_.cache != '\0' || job_.has_namespace || job_.has_load_options;
    if (options_ == nullptr && needs_options) make_options();
    dlgraft_error* error = nullptr;
    dlgraft_library* const library = dlgraft_load_library(name, options_, &error);
    if (library == nullptr) fail("", dlgraft_error_message(error));
    if (scope == Scope::global && dlgraft_promote_library(library) != DLGRAFT_OK) fail(name, ": it cannot be global");
    return library;
  }

  void make_options() {
    options_ = dlgraft_options_new();
    if (job_.is_detailed) dlgraft_options_set_timing(options_, true);
    if (*job_.cache != '\0') dlgraft_options_set_cache_dir(options_, job_.cache);
    if (job_.has_namespace) dlgraft_options_set_namespace(options_, dlgraft_namespace_new());
    for (size_t index = 0; job_.has_load_options && index < job_.pairs.size(); index += 2)
      set_option(job_.pairs[index], job_.pairs[index + 1]);
  }

  void set_option(std::string_view name, const char* value) {
    if (name == "provide") dlgraft_options_provide_library(options_, value);
    if (name == "need") dlgraft_options_need_library(options_, value);
    if (name == "allow" && *value == '\0') dlgraft_options_restrict_imports(options_);
    if (name == "allow" && *value != '\0') dlgraft_options_allow_import(options_, value);
    if (name == "bridge") dlgraft_options_set_bridge(options_, true);
    if (name == "memfd") dlgraft_options_set_use_memfd(options_, true);
    if (name == "log-missing") dlgraft_options_log_missing_imports(options_);
  }

  const Job& job_;
  Lmid_t glibc_space_;
  dlgraft_options* options_ = nullptr;
};

// In each library that has the function.
int64_t time_calls(const Job& job, const Loader& loader) {
  if (*job.function == '\0') return 0;
  bool is_defined = false;
  const int64_t start = now_ns();
  for (const Load& load : job.timed) {
    if (void* const function = loader.symbol(load, job.function)) {
      reinterpret_cast<void (*)()>(function)();
      is_defined = true;
    }
  }
  if (!is_defined) fail(job.function, ": undefined symbol");
  return now_ns() - start;
}

// Prepared if any of them is, and the host's only if all are.
dlgraft_origin origin_of(std::span<const Load> loads) {
  dlgraft_origin joint = DLGRAFT_ORIGIN_HOST;
  for (const Load& load : loads) {
    const dlgraft_origin origin = dlgraft_library_origin(load.library());
    if (origin != DLGRAFT_ORIGIN_HOST && joint != DLGRAFT_ORIGIN_PREPARED) joint = origin;
  }
  return joint;
}

// A library that several of them need gets a record for each.
void write_groups(std::span<const Load> loads, const char* kind) {
  const auto write = [](dlgraft_library* library, void* context) {
    if (dlgraft_library_origin(library) == DLGRAFT_ORIGIN_HOST) return true;
    dprintf(results, "%s", *static_cast<const char**>(context));
    for (int phase = DLGRAFT_PHASE_SEARCH; phase <= DLGRAFT_PHASE_INITIALIZE; ++phase) {
      dprintf(results, " %" PRIu64, dlgraft_library_phase_ns(library, static_cast<dlgraft_phase>(phase)));
    }
    dprintf(results, " %s%c", dlgraft_library_path(library), '\0');
    return true;
  };
  for (const Load& load : loads) {
    write(load.library(), &kind);
    dlgraft_list_dependencies(load.library(), write, &kind);
  }
}

[[noreturn]] void measure(const Job& job) {
  Loader loader(job);
  loader.load(job.globals, Scope::global);
  const long dirty_before = job.is_detailed ? private_dirty_bytes() : 0;
  now_ns();  // the clock's own first use
  const long faults_before = page_faults();

  const int64_t start = now_ns();
  loader.load(job.timed, Scope::local);
  loader.finish();
  const int64_t load_ns = now_ns() - start;

  const long faults = page_faults() - faults_before;
  const int64_t call_ns = time_calls(job, loader);
  const long dirty = job.is_detailed ? private_dirty_bytes() - dirty_before : 0;
  const int origin = job.uses_glibc ? 0 : origin_of(job.timed);
  dprintf(results, "load %" PRId64 " %" PRId64 " %ld %ld %d%c", load_ns, load_ns + call_ns, faults, dirty, origin,
          '\0');
  if (job.is_detailed && !job.uses_glibc) {
    write_groups(job.globals, "global");
    write_groups(job.timed, "library");
  }
  std::_Exit(0);
}

}  // namespace

int run(int count, char** words) {
  if (count < fixed_words || (count - fixed_words) % 2 != 0) return 2;
  Job job{std::strcmp(words[0], "glibc") == 0, *words[2] == '1', words[3], words[4]};
  // On the stack, since the first malloc is part of a load.
  const size_t room = static_cast<size_t>(count - fixed_words) / 2 + 1;
  Load* const timed = static_cast<Load*>(alloca(2 * room * sizeof(Load)));
  const auto add = [](std::span<Load>& loads, const char* name) {
    loads = {loads.data(), loads.size() + 1};
    loads.back() = {name};
  };
  job.timed = {timed, size_t{0}};
  job.globals = {timed + room, size_t{0}};
  job.pairs = {words + fixed_words, words + count};
  add(job.timed, words[1]);
  for (int index = fixed_words; index < count; index += 2) {
    if (std::strcmp(words[index], "namespace") == 0) {
      job.has_namespace = true;
    } else if (std::strcmp(words[index], "global") == 0) {
      add(job.globals, words[index + 1]);
    } else if (std::strcmp(words[index], "also") == 0) {
      add(job.timed, words[index + 1]);
    } else {
      job.has_load_options = true;
    }
  }
  measure(job);
}

}  // namespace dlgraft::probe
