// What libFuzzer calls. DLGRAFT_FUZZ_TARGET names the target. With DLGRAFT_FUZZ_FIXED set, the inputs follow from the
// seeds alone: libFuzzer's own choices depend on addresses and on time, whatever its -seed.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>

#include "faults/mutation.h"
#include "fuzz/targets.h"
#include "platform/platform.h"

using namespace dlgraft;

namespace {

bool (*target)(Bytes) = nullptr;
std::vector<std::string> seeds;
uint64_t input_count = 0;
uint64_t accepted_count = 0;

template <typename... Pieces>
[[noreturn]] void give_up(const Pieces&... pieces) {
  std::fputs(concat(pieces..., "\n").c_str(), stderr);
  std::_Exit(2);
}

void read_seeds(const std::string& folder) {
  const auto names = os::list_directory(folder.c_str());
  if (!names || names->empty()) give_up(folder, " has no seeds");
  for (const std::string& name : *names) {
    const auto file = os::File::open(join_path(folder, name).c_str());
    const auto seed = file ? file->read_rest(1 << 20) : file.error();
    // Or the target would no longer reach what it is meant to.
    if (!seed || !target(Bytes(*seed))) give_up("the seed ", name, " is not accepted");
    seeds.push_back(*seed);
  }
}

void print_totals() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::fprintf(stderr, "%zu seeds, %" PRIu64 " inputs, %" PRIu64 " accepted, %ld s of CPU", seeds.size(), input_count,
               accepted_count, usage.ru_utime.tv_sec + usage.ru_stime.tv_sec);
  std::fputs("\n", stderr);
}

// A file in memory, a new one of the loader's, or a file or folder below the current folder.
bool is_ours(const char* path, int flags) {
  static const std::string folder = os::real_path(".").value_or("") + "/";
  struct stat status;
  if (stat(path, &status) != 0) return (flags & O_CREAT) != 0;
  const bool is_c_runtime = path[0] == '/' && !std::string_view(path).starts_with("/proc/") &&
                            is_always_shared(platform::native_profile().role_of(file_name_of(path)));
  if (fuzz::may_open_c_runtime && is_c_runtime) return S_ISREG(status.st_mode);
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return false;
  return status.st_nlink == 0 || os::real_path(path).value_or("").starts_with(folder);
}

}  // namespace

extern "C" {

// An input can name any path as a dependency, and merely opening a device can have an effect.
int __real_open(const char* path, int flags, mode_t mode);
int __wrap_open(const char* path, int flags, mode_t mode) {
  if (is_ours(path, flags)) return __real_open(path, flags, mode);
  errno = ENOENT;
  return -1;
}

// Writing a prepared image waits for the disk, and for the clock to tick. Each input has an empty cache instead.
int __wrap_fsync(int) { return 0; }
int __wrap_nanosleep(const timespec*, timespec*) { return 0; }

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  if (*count == 3 && std::string_view((*arguments)[1]) == "--seed-of") {
    const std::string seed = std::string_view((*arguments)[2]) == "large" ? fuzz::large_seed() : fuzz::prepared_seed();
    std::exit(std::fwrite(seed.data(), seed.size(), 1, stdout) == 1 ? 0 : 1);
  }
  const std::pair<std::string_view, bool (*)(Bytes)> targets[] = {{"elf", fuzz::read_elf},
                                                                  {"pe", fuzz::read_pe},
                                                                  {"load", fuzz::load},
                                                                  {"objects", fuzz::load_objects},
                                                                  {"explain", fuzz::explain},
                                                                  {"unwind", fuzz::unwind},
                                                                  {"ld_cache", fuzz::read_ld_cache},
                                                                  {"zip", fuzz::read_zip},
                                                                  {"prepared", fuzz::load_prepared},
                                                                  {"caching", fuzz::load_with_cache},
                                                                  {"large", fuzz::load_large}};
  const char* wanted = std::getenv("DLGRAFT_FUZZ_TARGET");
  for (const auto& [name, function] : targets) {
    if (wanted != nullptr && name == wanted) target = function;
  }
  if (target == nullptr) give_up("DLGRAFT_FUZZ_TARGET names no fuzz target");
  read_seeds(concat("seeds/", wanted));
  return std::atexit(print_totals);
}

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned random) {
  static const bool is_fixed = std::getenv("DLGRAFT_FUZZ_FIXED") != nullptr;
  char* const text = reinterpret_cast<char*>(data);
  if (!is_fixed) {
    // Many of libFuzzer's mutations insert or remove bytes, which few images survive.
    if (random % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
    // Most of the corpus is refused early, and one more change will not get it further.
    if (random % 4 == 1) size = seeds[random / 4 % seeds.size()].copy(text, max_size);
    test::mutate({text, size}, 1 + random / 4 % 3, random);
    return size;
  }
  static uint64_t number = 0;
  size = seeds[number % seeds.size()].copy(text, max_size);
  test::mutate({text, size}, 1 + number / seeds.size() % 8, number);
  ++number;
  return size;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ++input_count;
  accepted_count += target(Bytes(data, size));
  return 0;
}
}
