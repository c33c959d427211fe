// It calls neither loader and no malloc, so that the probe still finds them cold.
#include "cli/hosted/start.h"

#include <alloca.h>
#include <link.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <span>

namespace dlgraft::cli {
namespace {

bool is_hosted_word(const char* variable) {
  return std::strncmp(variable, hosted_word_variable, sizeof hosted_word_variable - 1) == 0;
}

// They leave the environment, so that a program which a plugin starts is itself.
void take_words(char** words) {
  char** kept = environ;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (is_hosted_word(*variable)) {
      *words++ = std::strchr(*variable, '=') + 1;
    } else {
      *kept++ = *variable;
    }
  }
  *kept = nullptr;
}

// libc would run them just before main. A plugin's initialiser may need them, as when it joins a host's registry.
void run_program_initializers(int count, char** arguments) {
  using Initializer = void (*)(int, char**, char**);
  const link_map& program = *_r_debug.r_map;
  Initializer* array = nullptr;
  size_t array_bytes = 0;
  for (const ElfW(Dyn)* entry = program.l_ld; entry->d_tag != DT_NULL; ++entry) {
    const ElfW(Addr) address = program.l_addr + entry->d_un.d_ptr;
    if (entry->d_tag == DT_INIT) reinterpret_cast<Initializer>(address)(count, arguments, environ);
    if (entry->d_tag == DT_INIT_ARRAY) array = reinterpret_cast<Initializer*>(address);
    if (entry->d_tag == DT_INIT_ARRAYSZ) array_bytes = entry->d_un.d_val;
  }
  for (const Initializer initializer : std::span(array, array_bytes / sizeof *array))
    initializer(count, arguments, environ);
}

// The library is first in LD_PRELOAD and this object last in the library, so every other library is initialised. The
// program's exit handlers do not run, as they may count on its main function.
[[gnu::constructor]] void take_the_place_of_main(int argument_count, char** arguments) {
  int count = 0;
  for (char** variable = environ; *variable != nullptr; ++variable) count += is_hosted_word(*variable);
  if (count == 0) return;
  auto** const words = static_cast<char**>(alloca(static_cast<size_t>(count) * sizeof(char*)));
  take_words(words);
  run_program_initializers(argument_count, arguments);
  const int status = hosted_main(count, words);
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace
}  // namespace dlgraft::cli
