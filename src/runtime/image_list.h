// The loaded ELF images, as debuggers, unwinders and dl_iterate_phdr see them. The list is dlgraft's own, and no part
// of the system loader's.
#pragma once

#include <atomic>

#include "link/scope.h"
#include "platform/platform.h"

namespace dlgraft::runtime {

class TlsModule;

// An image's place in the list. Its address is the library's dlopen handle, which programs read as a link_map.
struct ImageEntry {
  static constexpr uint64_t own_mark = 0x7466617267'6c64'00;

  elf::LinkMap map{};
  uint64_t mark = own_mark;  // tells it from a link_map of the system loader's
  void* owner = nullptr;
  const link::Object* object = nullptr;
  const TlsModule* tls = nullptr;
  const void* unwind_table = nullptr;
};

// _dl_find_object and dl_iterate_phdr, for the host's modules and dlgraft's alike.
int find_object(void* address, elf::FoundObject* result);
int iterate_phdr(elf::PhdrVisitor* visit, void* context);

class ImageList {
 public:
  // These must not overlap in time. `program` is the host's, whose dynamic section leads to the debugger interface.
  void add(ImageEntry& entry, const link::Object& program);
  void remove(ImageEntry& entry, const link::Object& program);

  // Oldest first, until `visit` returns true. It takes no lock, and needs a ReadSection.
  bool find(FunctionRef<bool(const ImageEntry&)> visit);

  // Who answers for the modules that are not in this list: the system loader, or another copy of dlgraft.
  std::atomic<elf::FindObject*> next_find_object = platform::find_object;
  std::atomic<elf::IteratePhdr*> next_iterate_phdr = platform::iterate_phdr;

 private:
  friend int iterate_phdr(elf::PhdrVisitor*, void*);

  int walk(elf::PhdrVisitor* visit, void* context);
  std::atomic_ref<elf::LinkMap*> link_after(elf::LinkMap* map) {
    return std::atomic_ref(map != nullptr ? map->l_next : first_);
  }

  elf::LinkMap* first_ = nullptr;
  elf::LinkMap* last_ = nullptr;
  std::atomic<uint64_t> additions_{0};
  std::atomic<uint64_t> removals_{0};
};

}  // namespace dlgraft::runtime
