/* sandboxed < PLUGIN: gives up all but seven system calls, then receives a plugin and runs it. */
#include <dlgraft/dlgraft.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

#include "greeter.h"

static bool lock_down(void) {
  const int calls[] = {SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(munmap),    SCMP_SYS(brk), /* for dlgraft */
                       SCMP_SYS(read), SCMP_SYS(write),    SCMP_SYS(exit_group)};
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
  for (size_t index = 0; index < sizeof calls / sizeof *calls; ++index) {
    if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[index], 0) != 0) return false;
  }
  return seccomp_load(filter) == 0;
}

static bool say(int fd, const char* text) { return write(fd, text, strlen(text)) >= 0 && write(fd, "\n", 1) == 1; }

int main(void) {
  if (!lock_down()) return 1;

  static char image[1 << 20];
  size_t size = 0;
  for (ssize_t count; (count = read(STDIN_FILENO, image + size, sizeof image - size)) > 0;) size += (size_t)count;

  dlgraft_options* options = dlgraft_options_new();
  if (options == NULL) return 1;
  dlgraft_options_set_open_files(options, false);
  dlgraft_options_allow_import(options, "mem*");
  dlgraft_error* error;
  dlgraft_library* plugin = dlgraft_load_memory(image, size, "greeter", options, &error);
  void* entry = plugin != NULL ? dlgraft_get_symbol(plugin, "greeter_open", &error) : NULL;
  if (entry == NULL) {
    say(STDERR_FILENO, dlgraft_error_message(error));
    return 1;
  }
  return say(STDOUT_FILENO, ((greeter_open_function*)entry)(2)->greeting()) ? 0 : 1;
}
