/* A small plugin with state, an initialiser and a few imports. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int calls;
static const char* const names[] = {"first", "second", "third"};

__attribute__((constructor)) static void start(void) { calls = 1; }

int plugin_run(char* text, size_t size) {
  ++calls;
  snprintf(text, size, "%s %ld", names[calls % 3], strtol(text, NULL, 10));
  return (int)strlen(text);
}
