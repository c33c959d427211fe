/* first-load LOADER CACHE FILE...: prints the nanoseconds and the page faults that a fresh process takes to load the
 * files, with `musl` or with `dlgraft`. CACHE is a folder for prepared images, or empty. */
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

/* These two give why a file was not loaded, or NULL. */
static const char* load_with_musl(char** files) {
  for (; *files != NULL; ++files) {
    if (dlopen(*files, RTLD_NOW) == NULL) return dlerror();
  }
  return NULL;
}

static const char* load_with_dlgraft(char** files, const char* cache) {
  dlgraft_options* const options = *cache != '\0' ? dlgraft_options_new() : NULL;
  if (options != NULL) dlgraft_options_set_cache_dir(options, cache);
  for (; *files != NULL; ++files) {
    dlgraft_error* error = NULL;
    if (dlgraft_load_library(*files, options, &error) == NULL) return dlgraft_error_message(error);
  }
  return NULL;
}

int main(int count, char** words) {
  if (count < 4) return 2;
  const bool is_musl = strcmp(words[1], "musl") == 0;
  now_ns(); /* the clock's own first use */
  const long faults = page_faults();
  const long start = now_ns();
  const char* const failure = is_musl ? load_with_musl(words + 3) : load_with_dlgraft(words + 3, words[2]);
  const long time = now_ns() - start;
  const long new_faults = page_faults() - faults;
  if (failure != NULL) {
    fprintf(stderr, "%s\n", failure);
    return 1;
  }
  printf("%ld %ld\n", time, new_faults);
  return 0;
}
