/* A program as a user writes it. It needs no C runtime, so that it can be built in MSVC's dialect too. */
#include <dlgraft/cache.h>
#include <dlgraft/dlfcn.h>
#include <dlgraft/exceptions.h>
#include <dlgraft/plugins.h>
#include <dlgraft/windows.h>

DLGRAFT_STATIC_TLS(4096);

/* 5 from the DLL and 12 from the ELF plugin, as far as they load. */
int main(void) {
  dlgraft_library* dll = dlgraft_load_library("last_words.dll", NULL, NULL);
  dlgraft_library* basic = dlgraft_load_library("basic.dll", NULL, NULL);
  dlgraft_library* elf = dlgraft_load_library("libscale.so", NULL, NULL);
  int(DLGRAFT_WINAPI * add)(int, int) = (int(DLGRAFT_WINAPI*)(int, int))dlgraft_get_symbol(basic, "add", NULL);
  int(DLGRAFT_SYSV * scale)(int) = (int(DLGRAFT_SYSV*)(int))dlgraft_get_symbol(elf, "scale", NULL);
  return (dll && add ? add(2, 3) : 0) + (scale ? scale(4) : 0);
}
