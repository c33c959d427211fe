// How an own unwinder that uses dl_iterate_phdr sees loaded code. Unlike the public function, it allocates nothing.
#include "runtime/image_list.h"

extern "C" int dlgraft_unwinder_iterate_phdr(dlgraft::elf::PhdrVisitor* visit, void* context) {
  return dlgraft::runtime::iterate_phdr(visit, context);
}
