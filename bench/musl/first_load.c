/* first-load LOADER FILE [CACHE]: prints the nanoseconds and the page faults that a fresh process takes for its first
 * load, with `musl` or with `dlgraft`, and whether that came from a prepared image in CACHE. */
#include <dlfcn.h>
#include <dlgraft/dlgraft.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1000000000L * time.tv_sec + time.tv_nsec;
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

static dlgraft_library* load_with_dlgraft(const char* file, const char* cache) {
  dlgraft_options* const options = cache != NULL ? dlgraft_options_new() : NULL;
  if (cache != NULL) dlgraft_options_set_cache_dir(options, cache);
  dlgraft_error* error = NULL;
  dlgraft_library* const library = dlgraft_load_library(file, options, &error);
  if (library == NULL) fprintf(stderr, "%s\n", dlgraft_error_message(error));
  return library;
}

int main(int count, char** words) {
  if (count != 3 && count != 4) return 2;
  const bool is_musl = strcmp(words[1], "musl") == 0;
  now_ns(); /* the clock's own first use */
  const long faults = page_faults();
  const long start = now_ns();
  void* const library = is_musl ? dlopen(words[2], RTLD_NOW) : (void*)load_with_dlgraft(words[2], words[3]);
  const long time = now_ns() - start;
  const long new_faults = page_faults() - faults;
  if (library == NULL) return is_musl ? fprintf(stderr, "%s\n", dlerror()), 1 : 1;
  printf("%ld %ld %d\n", time, new_faults, !is_musl && dlgraft_library_origin(library) == DLGRAFT_ORIGIN_PREPARED);
  return 0;
}
