#include "runtime/image_list.h"

#include "runtime/state.h"

namespace dlgraft::runtime {
namespace {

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

bool ImageList::find(FunctionRef<bool(const ImageEntry&)> visit) {
  for (elf::LinkMap* map = link_after(nullptr); map != nullptr; map = link_after(map)) {
    if (visit(*reinterpret_cast<const ImageEntry*>(map))) return true;
  }
  return false;
}

int find_object(void* address, elf::FoundObject* result) {
  // The first look spares the host's own frames a section.
  if (state.addresses.find(address_of(address)) != nullptr) {
    const ReadSection reading;
    if (const ImageRange* image = state.addresses.find(address_of(address)); image && image->elf != nullptr) {
      const link::Object& object = *image->elf->object;
      result->dlfo_flags = 0;
      result->dlfo_map_start = pointer_to(image->start);
      result->dlfo_map_end = pointer_to(object.bias + object.image.layout().end());
      result->dlfo_link_map = const_cast<elf::LinkMap*>(&image->elf->map);
      result->dlfo_eh_frame = image->elf->unwind_table;
      return 0;
    }
  }
  return state.images.next_find_object.load(std::memory_order_relaxed)(address, result);
}

// All of it runs within a walk of the system loader's, and so under its list lock. Unwinders rely on that lock to guard
// their caches.
int iterate_phdr(elf::PhdrVisitor* visit, void* context) {
  struct Call {
    elf::PhdrVisitor* visit;
    void* context;
    int result;
  } call{visit, context, 0};
  const auto walk_all = [](elf::PhdrInfo*, size_t, void* outer) {
    Call& own = *static_cast<Call*>(outer);
    own.result = state.images.walk(own.visit, own.context);
    return 1;
  };
  platform::iterate_phdr(walk_all, &call);
  return call.result;
}

int ImageList::walk(elf::PhdrVisitor* visit, void* context) {
  Walk walk{visit, context, additions_, removals_};
  int stop = next_iterate_phdr.load(std::memory_order_relaxed)(visit_host_module, &walk);
  if (stop != 0) return stop;

  const ReadSection reading;
  find([&](const ImageEntry& entry) {
    elf::PhdrInfo info = walk.last;
    info.dlpi_addr = entry.map.l_addr;
    info.dlpi_name = entry.map.l_name;
    info.dlpi_phdr = entry.object->image.mapped_headers();
    info.dlpi_phnum = static_cast<uint16_t>(entry.object->image.layout().headers().size());
    info.dlpi_tls_modid = entry.tls ? entry.tls->id() : 0;
    info.dlpi_tls_data = entry.tls ? entry.tls->existing_block() : nullptr;
    return (stop = visit(&info, sizeof info, context)) != 0;
  });
  return stop;
}

}  // namespace dlgraft::runtime
