#include "runtime/image_list.h"

#include "runtime/state.h"

namespace dlgraft::runtime {
namespace {

constinit thread_local unsigned own_walks = 0;

struct Walk {
  elf::PhdrVisitor* visit;
  void* context;
  // Callers cache what they found for as long as these counts stay the same, so they must cover both loaders.
  uint64_t additions;
  uint64_t removals;
  elf::PhdrInfo last{};
};

int visit_host_module(elf::PhdrInfo* info, size_t size, void* context) {
  Walk& walk = *static_cast<Walk*>(context);
  std::memcpy(&walk.last, info, std::min(size, sizeof walk.last));
  walk.last.dlpi_adds += walk.additions;
  walk.last.dlpi_subs += walk.removals;
  return walk.visit(&walk.last, sizeof walk.last, walk.context);
}

}  // namespace

void ImageList::add(ImageEntry& entry, const link::Object& program) {
  platform::tell_debugger(platform::ListState::adding, first_, program.image.dynamic().entries);
  entry.map.l_prev = last_;
  link_after(last_) = &entry.map;
  last_ = &entry.map;
  ++additions_;
  platform::tell_debugger(platform::ListState::consistent, first_, program.image.dynamic().entries);
}

void ImageList::remove(ImageEntry& entry, const link::Object& program) {
  platform::tell_debugger(platform::ListState::removing, first_, program.image.dynamic().entries);
  elf::LinkMap& map = entry.map;
  link_after(map.l_prev) = map.l_next;
  (map.l_next != nullptr ? map.l_next->l_prev : last_) = map.l_prev;
  ++removals_;
  platform::tell_debugger(platform::ListState::consistent, first_, program.image.dynamic().entries);
}

void ImageList::forget_other_threads_walks() { walks_ = own_walks; }

int find_object(void* address, elf::FoundObject* result) {
  const ImageRange* image = state.addresses.find(address_of(address));
  if (image == nullptr || image->elf == nullptr) return state.images.next_find_object(address, result);
  result->dlfo_flags = 0;
  result->dlfo_map_start = pointer_to(image->start);
  result->dlfo_map_end = pointer_to(image->end);
  result->dlfo_link_map = const_cast<elf::LinkMap*>(&image->elf->map);
  result->dlfo_eh_frame = image->elf->unwind_table;
  return 0;
}

int iterate_phdr(elf::PhdrVisitor* visit, void* context) {
  ImageList& list = state.images;
  Walk walk{visit, context, list.additions_, list.removals_};
  if (const int stop = list.next_iterate_phdr(visit_host_module, &walk)) return stop;

  ++own_walks;
  ++list.walks_;
  const ScopeExit end_walk([&] {
    --list.walks_;
    --own_walks;
  });
  for (elf::LinkMap* map = list.link_after(nullptr); map != nullptr; map = list.link_after(map)) {
    const auto& entry = *reinterpret_cast<const ImageEntry*>(map);
    const auto headers = entry.object->image.layout().headers();
    elf::PhdrInfo info = walk.last;
    info.dlpi_addr = map->l_addr;
    info.dlpi_name = map->l_name;
    info.dlpi_phdr = headers.data();
    info.dlpi_phnum = static_cast<uint16_t>(headers.size());
    info.dlpi_tls_modid = entry.tls ? entry.tls->id() : 0;
    info.dlpi_tls_data = entry.tls ? entry.tls->existing_block() : nullptr;
    if (const int stop = visit(&info, sizeof info, context)) return stop;
  }
  return 0;
}

}  // namespace dlgraft::runtime
