// The loaded ELF images, as debuggers, unwinders and dl_iterate_phdr see them. The list is dlgraft's own: it hangs off
// the system loader's debugger interface as a further namespace, and is no part of glibc's list of libraries.
#pragma once

#include <link.h>

#include "link/scope.h"

namespace dlgraft::runtime {

class TlsModule;

// Every library has one, whatever its format. Its address is the library's dlopen handle, which programs read as a
// link_map.
struct ImageEntry {
  static constexpr uint64_t own_mark = 0x7466617267'6c64'00;

  link_map map{};
  uint64_t mark = own_mark;  // tells it from a link_map of glibc's
  void* owner = nullptr;
  Address start;
  Address end;
  // For ELF only.
  const link::Object* object = nullptr;
  const TlsModule* tls = nullptr;
  const void* unwind_table = nullptr;
};

// These must not overlap in time. `program` is the host's, whose dynamic section leads to the debugger interface.
void list_image(ImageEntry& entry, const link::Object& program);
void unlist_image(ImageEntry& entry);

// Walks take no lock, so an unlisted image must stay in memory until there is a moment with none.
bool is_any_walk_running();
void forget_other_threads_walks();

using PhdrVisitor = int (*)(dl_phdr_info*, size_t, void*);

// What dlgraft's versions of these two fall back on for the host's own modules.
struct SystemLookups {
  int (*find_object)(void*, dl_find_object*);
  int (*iterate_phdr)(PhdrVisitor, void*);
};
extern SystemLookups system_lookups;

// _dl_find_object and dl_iterate_phdr, for the host's modules and dlgraft's alike.
int find_object(void* address, dl_find_object* result);
int iterate_phdr(PhdrVisitor visit, void* context);

}  // namespace dlgraft::runtime
