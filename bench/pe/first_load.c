/* first-load DLL SYMBOL [CACHE]: prints the nanoseconds that a fresh process takes to load a DLL and find one export.
 * It is built for Windows over LoadLibraryA and over dlgraft, and for Linux. That one also prints the KiB of private
 * memory that the process has gained, and whether the DLL came from a prepared image in CACHE. */
#include <stdio.h>

#ifdef _WIN32
#include <dlgraft/dlgraft.h>
#include <windows.h>

static double now_ns(void) {
  LARGE_INTEGER count;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&frequency);
  return 1e9 * (double)count.QuadPart / (double)frequency.QuadPart;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  now_ns();
  const double start = now_ns();
#ifdef THROUGH_DLGRAFT
  dlgraft_library* dll = dlgraft_load_library(argv[1], NULL, NULL);
  if (dll == NULL || dlgraft_get_symbol(dll, argv[2], NULL) == NULL) return 1;
#else
  HMODULE dll = LoadLibraryA(argv[1]);
  if (dll == NULL || GetProcAddress(dll, argv[2]) == NULL) return 1;
#endif
  printf("%.0f\n", now_ns() - start);
  return 0;
}
#else
#include <dlgraft/dlgraft.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

/* Pages that no file backs, so that no other process can share them. Without stdio, which would start malloc. */
static long anonymous_kib(void) {
  static const char label[] = "Anonymous:";
  char text[2048] = "";
  const int file = open("/proc/self/smaps_rollup", O_RDONLY);
  if (read(file, text, sizeof text - 1) <= 0 || strstr(text, label) == NULL) exit(1);
  close(file);
  return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  const long memory_before = anonymous_kib();
  now_ns();
  const double start = now_ns();
  dlgraft_options* options = NULL;
  if (argc == 4) {
    options = dlgraft_options_new();
    dlgraft_options_set_cache_dir(options, argv[3]);
  }
  dlgraft_library* dll = dlgraft_load_library(argv[1], options, NULL);
  if (dll == NULL || dlgraft_get_symbol(dll, argv[2], NULL) == NULL) return 1;
  const double time = now_ns() - start;
  printf("%.0f %ld %d\n", time, anonymous_kib() - memory_before,
         dlgraft_library_origin(dll) == DLGRAFT_ORIGIN_PREPARED);
  return 0;
}
#endif
