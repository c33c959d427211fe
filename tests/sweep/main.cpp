// sweep-one glibc|dlgraft LIBRARY [verbose], or sweep-one prepared LIBRARY CACHE. The results go to descriptor 3.
#include <dlgraft/dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/digest.h"
#include "runtime/thunks.h"
#include "sweep/targets.h"

namespace {

using dlgraft::Digest;

struct Outcome {
  uint64_t digest;
  dlgraft_origin origin;
};

bool add_segment(const dlgraft_segment* segment, void* digest) {
  if (segment->writable) static_cast<Digest*>(digest)->add(dlgraft::Bytes(segment->address, segment->size));
  return true;
}

bool add_library(dlgraft_library* library, void* digest) {
  if (dlgraft_library_origin(library) != DLGRAFT_ORIGIN_HOST) dlgraft_list_segments(library, add_segment, digest);
  return true;
}

// In a child, so that both loads start from one state of the host. No code runs, or it would change the data.
Outcome load_with_cache(const char* path, const char* cache) {
  auto* outcome =
      static_cast<Outcome*>(mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (fork() == 0) {
    dlgraft_options* options = dlgraft_options_new();
    dlgraft_options_set_cache_dir(options, cache);
    dlgraft_options_set_run_code(options, false);
    if (dlgraft_library* library = dlgraft_load_library(path, options, nullptr)) {
      Digest digest;
      add_library(library, &digest);
      dlgraft_list_dependencies(library, add_library, &digest);
      *outcome = {digest.value(), dlgraft_library_origin(library)};
    }
    _exit(0);
  }
  wait(nullptr);
  return *outcome;
}

// The load that writes an image is a plain one at the image's address.
const char* compare_prepared(const char* path, const char* cache) {
  // The system chooses where thunks go, so their page is made first.
  const auto thunk = dlgraft::runtime::Thunk::make({}, nullptr);
  const Outcome plain = load_with_cache(path, cache);
  const Outcome prepared = load_with_cache(path, cache);
  if (plain.origin == dlgraft_origin{} || prepared.origin == dlgraft_origin{}) return "failed";
  if (prepared.origin != DLGRAFT_ORIGIN_PREPARED) return "unprepared";
  return plain.origin == DLGRAFT_ORIGIN_FILE && plain.digest == prepared.digest ? "same" : "different";
}

}  // namespace

int main(int count, char** words) {
  if (count < 3) return 2;
  const std::string_view mode = words[1];
  if (mode == "prepared") {
    dprintf(3, "%s\n", compare_prepared(words[2], words[3]));
    _exit(0);
  }
  dlgraft::test::skip_loaded_modules();
  const bool is_dlgraft = mode == "dlgraft";
  if ((is_dlgraft ? dlgraft_dlopen : dlopen)(words[2], RTLD_NOW) == nullptr) {
    dprintf(3, "error\t%s\n", is_dlgraft ? dlgraft_dlerror() : dlerror());
    _exit(1);
  }
  dlgraft::test::print_relocation_targets(is_dlgraft, count > 3);
  dprintf(3, "loaded\n");
  return 0;  // with the finalisers
}
