// How an own unwinder that uses _dl_find_object sees loaded code. dlgraft's own first calls come here too.
#include "api/own_unwinder/unwinder.h"
#include "runtime/image_list.h"

using namespace dlgraft;

extern "C" int __real__dl_find_object(void* address, elf::FoundObject* result);
extern "C" int __wrap__dl_find_object(void* address, elf::FoundObject* result) {
  return (api::startup_modules_if_read() != nullptr ? runtime::find_object : __real__dl_find_object)(address, result);
}
