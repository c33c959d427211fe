#include <dlgraft/dlgraft.h>
#include <stdio.h>

typedef unsigned long crc32_function(unsigned long crc, const char* bytes, unsigned size);

int main(void) {
  dlgraft_error* error = NULL;
  dlgraft_library* zlib = dlgraft_load_library("libz.so.1", NULL, &error);
  crc32_function* crc32 = zlib ? (crc32_function*)dlgraft_get_symbol(zlib, "crc32", &error) : NULL;
  if (crc32 == NULL) {
    fprintf(stderr, "%s\n", dlgraft_error_message(error));
    return 1;
  }
  printf("%lu\n", crc32(0, "hello", 5));
  dlgraft_free_library(zlib);
  return 0;
}
