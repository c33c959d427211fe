/* first-load DLL SYMBOL: prints the nanoseconds that a fresh process takes to load a DLL and find one export.
 * Built for Linux over dlgraft, and for Wine over LoadLibraryA. */
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>

static double now_ns(void) {
  LARGE_INTEGER count;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&frequency);
  return 1e9 * (double)count.QuadPart / (double)frequency.QuadPart;
}

static int load(const char* path, const char* symbol) {
  HMODULE dll = LoadLibraryA(path);
  return dll != NULL && GetProcAddress(dll, symbol) != NULL;
}
#else
#include <dlgraft/dlgraft.h>
#include <time.h>

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static int load(const char* path, const char* symbol) {
  dlgraft_library* dll = dlgraft_load_library(path, NULL, NULL);
  return dll != NULL && dlgraft_get_symbol(dll, symbol, NULL) != NULL;
}
#endif

int main(int argc, char** argv) {
  now_ns();
  const double start = now_ns();
  if (argc != 3 || !load(argv[1], argv[2])) return 1;
  printf("%.0f\n", now_ns() - start);
  return 0;
}
