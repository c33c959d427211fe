/* One static binary with its plugin inside:
 *   cc -static -DPLUGIN='"libgreeter2.so"' embedded.c $(pkg-config --cflags --libs dlgraft-static) */
#include <dlgraft/dlgraft.h>
#include <stdio.h>

#include "greeter.h"

extern const char plugin_start[], plugin_end[];
__asm__(".globl plugin_start, plugin_end");
__asm__(".pushsection .rodata; plugin_start: .incbin \"" PLUGIN "\"; plugin_end: .popsection");

int main(void) {
  dlgraft_error* error;
  dlgraft_library* plugin =
      dlgraft_load_memory(plugin_start, (size_t)(plugin_end - plugin_start), "greeter", NULL, &error);
  void* entry = plugin != NULL ? dlgraft_get_symbol(plugin, "greeter_open", &error) : NULL;
  if (entry == NULL) {
    fprintf(stderr, "%s\n", dlgraft_error_message(error));
    return 1;
  }
  puts(((greeter_open_function*)entry)(2)->greeting());
  dlgraft_free_library(plugin);
  return 0;
}
