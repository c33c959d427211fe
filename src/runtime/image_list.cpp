#include "runtime/image_list.h"

#include <atomic>

#include "runtime/address_map.h"
#include "runtime/static_host.h"
#include "runtime/tls.h"

namespace dlgraft::runtime {
namespace {

constinit r_debug_extended own_debug{};
constinit r_debug_extended* system_debug = nullptr;
constinit link_map* last_listed = nullptr;
constinit std::atomic<uint64_t> additions{0};
constinit std::atomic<uint64_t> removals{0};
constinit std::atomic<size_t> walks{0};
constinit thread_local unsigned own_walks = 0;

// glibc overwrites the link when dlmopen makes a namespace, so it is checked each time.
void chain_to_system_debug() {
  r_debug_extended* tail = system_debug;
  for (; tail->r_next != nullptr; tail = tail->r_next) {
    if (tail->r_next == &own_debug) return;
  }
  own_debug.base.r_version = 2;
  own_debug.base.r_brk = system_debug->base.r_brk;
  own_debug.base.r_ldbase = system_debug->base.r_ldbase;
  own_debug.r_next = nullptr;
  tail->r_next = &own_debug;
  system_debug->base.r_version = 2;
}

// A debugger keeps a breakpoint on r_brk, and reads the lists again when it is hit.
void tell_debugger(decltype(r_debug::r_state) state) {
  own_debug.base.r_state = state;
  if (system_debug == nullptr) return;
  chain_to_system_debug();
  if (own_debug.base.r_brk != 0) pointer_to<void()>(Address(own_debug.base.r_brk))();
}

std::atomic_ref<link_map*> link_after(link_map* map) {
  return std::atomic_ref<link_map*>(map != nullptr ? map->l_next : own_debug.base.r_map);
}

struct Walk {
  PhdrVisitor visit;
  void* context;
  // Callers cache what they found for as long as these counts stay the same, so they must cover both loaders.
  unsigned long long additions;
  unsigned long long removals;
  dl_phdr_info last{};
};

int visit_host_module(dl_phdr_info* info, size_t size, void* context) {
  Walk& walk = *static_cast<Walk*>(context);
  std::memcpy(&walk.last, info, std::min(size, sizeof walk.last));
  walk.last.dlpi_adds += walk.additions;
  walk.last.dlpi_subs += walk.removals;
  return walk.visit(&walk.last, sizeof walk.last, walk.context);
}

}  // namespace

constinit SystemLookups system_lookups{_dl_find_object, dl_iterate_phdr};

void list_image(ImageEntry& entry, const link::Object& program) {
  if (system_debug == nullptr) {
    for (const Elf64_Dyn& tag : program.image.dynamic().entries) {
      if (tag.d_tag == DT_DEBUG) system_debug = pointer_to<r_debug_extended>(Address(tag.d_un.d_ptr));
    }
  }
  if (const StaticHost* host = static_host(); host != nullptr && system_debug == nullptr && host->debug != nullptr) {
    // Without DT_DEBUG, debuggers find it by its symbol. glibc fills it in only when it first opens a library.
    system_debug = host->debug;
    system_debug->base.r_brk = address_of(host->debugger_breakpoint).value;
  }
  tell_debugger(r_debug::RT_ADD);
  entry.map.l_prev = last_listed;
  link_after(last_listed) = &entry.map;
  last_listed = &entry.map;
  ++additions;
  tell_debugger(r_debug::RT_CONSISTENT);
}

void unlist_image(ImageEntry& entry) {
  tell_debugger(r_debug::RT_DELETE);
  link_map& map = entry.map;
  link_after(map.l_prev) = map.l_next;
  (map.l_next != nullptr ? map.l_next->l_prev : last_listed) = map.l_prev;
  ++removals;
  tell_debugger(r_debug::RT_CONSISTENT);
}

bool is_any_walk_running() { return walks != 0; }

void forget_other_threads_walks() { walks = own_walks; }

int find_object(void* address, dl_find_object* result) {
  const ImageEntry* entry = image_at(address_of(address));
  if (entry == nullptr || entry->object == nullptr) return system_lookups.find_object(address, result);
  result->dlfo_flags = 0;
  result->dlfo_map_start = pointer_to(entry->start);
  result->dlfo_map_end = pointer_to(entry->end);
  result->dlfo_link_map = const_cast<link_map*>(&entry->map);
  result->dlfo_eh_frame = const_cast<void*>(entry->unwind_table);
  return 0;
}

int iterate_phdr(PhdrVisitor visit, void* context) {
  Walk walk{visit, context, additions, removals};
  if (const int stop = system_lookups.iterate_phdr(visit_host_module, &walk)) return stop;
  ++own_walks;
  ++walks;
  const ScopeExit end_walk([] {
    --walks;
    --own_walks;
  });
  for (link_map* map = link_after(nullptr); map != nullptr; map = link_after(map)) {
    const auto& entry = *reinterpret_cast<const ImageEntry*>(map);
    const auto headers = entry.object->image.layout().headers();
    dl_phdr_info info = walk.last;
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
