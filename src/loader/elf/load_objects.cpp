// Object files and static archives. src/objects links them into a shared library in memory, which then loads as any
// other does, but for its place and the few relocations that depend on that.
#include "arch/native.h"
#include "link/identify.h"
#include "loader/elf/load.h"
#include "objects/link.h"
#include "os/jit_interface.h"

namespace dlgraft::loader {
namespace {

// What a signed 32-bit distance covers, less some room for addends.
constexpr uint64_t reach = (uint64_t{2} << 30) - (16 << 20);

bool is_within_reach(Address one, Address other) { return std::max(one, other) - std::min(one, other) < reach; }

// Where an import will probably be bound. One that is not here yet will be mapped near the other libraries.
Address expected_address(std::string_view name, const Policy& policy, Address libraries) {
  if (const auto defined = policy.imports.defined(name)) return address_of(*defined);
  const link::Definition found = link::find_in(startup_modules().global_scope(), elf::SymbolQuery(name));
  return found ? found.object->address_of(*found.symbol) : libraries;
}

// Of the imports that the code reaches by their distance, one that has most of the others near it. Nothing if the
// system's own choice, near the other libraries, does as well.
std::optional<Address> find_target_to_reach(const objects::Link& link, const Policy& policy) {
  constexpr size_t most_groups = 8;
  struct Group {
    Address address;
    uint64_t references;
  };
  const Address libraries = address_of(link.image.data());
  arena::Vector<Group> groups{{libraries, 0}};
  for (const objects::Index index : link.deferred) {
    const objects::Relocation& relocation = link.relocations[index];
    if (!relocation.symbol->is_import() || relocation.type->origin == arch::Origin::zero) continue;
    const Address address = expected_address(relocation.symbol->name, policy, libraries);
    auto group =
        std::ranges::find_if(groups, [&](const Group& known) { return is_within_reach(known.address, address); });
    if (group == groups.end() && groups.size() == most_groups) continue;
    if (group == groups.end()) group = groups.insert(group, {address, 0});
    // An instruction that falls short may have a detour, and a distance in data cannot.
    group->references += relocation.section->part == objects::Part::text ? 1 : link.deferred.size();
  }
  const auto best = std::ranges::max_element(groups, {}, &Group::references);
  return best != groups.begin() ? std::optional(best->address) : std::nullopt;
}

// Below the target if there is room. Above a program lies its heap, so the search there starts from the far end.
Result<ImageMapping> map_near(Address target, const link::Source& source, const elf::Layout& layout) {
  constexpr uint64_t least_step = 1 << 20;
  const uint64_t step = align_up(layout.end().value, std::max(least_step, layout.alignment()));
  const Address start = align_down(target, std::max(least_step, layout.alignment()));
  const uint64_t steps = reach / 2 / step;
  for (uint64_t attempt = 1; attempt < 2 * steps; ++attempt) {
    const bool is_below = attempt < steps;
    if (is_below && start.value <= attempt * step) continue;
    const Address address = is_below ? start - attempt * step : start + (2 * steps - attempt) * step;
    if (os::Mapping::if_free(address, step, os::no_access).size() == 0) continue;
    if (auto mapping = ImageMapping::create(source, layout, {.address = address})) return mapping;
  }
  return ImageMapping::create(source, layout);
}

link::Source source_of(const objects::Link& link) { return link::Source::from_memory(link.image_bytes(), {}); }

}  // namespace

Result<void> MappedLibrary::map_objects(std::unique_ptr<objects::Link> link, const Policy& policy) {
  link_ = {link.release(), [](objects::Link* done) { delete done; }};
  is_from_object_files = true;
  const link::Source source = source_of(*link_);
  DLGRAFT_TRY_ASSIGN(elf::Layout layout, link::read_elf_layout(source, &arch::native()));
  const std::optional<Address> target = find_target_to_reach(*link_, policy);
  DLGRAFT_TRY_ASSIGN(mapping_, target ? map_near(*target, source, layout) : ImageMapping::create(source, layout));
  return link::read_elf_image(image, std::move(layout), mapping_.first_segment());
}

Result<void> MappedLibrary::show_linked_image(bool is_debuggable) {
  if (is_debuggable) return make_debuggable(source_of(*link_));
  debug_path_ = arena::concat(path(), " (linked in memory)");
  entry().map.l_name = debug_path_.data();
  return {};
}

Result<void> MappedLibrary::complete_objects(const link::Fixups& ifuncs) {
  const auto link = std::move(link_);
  DLGRAFT_TRY(objects::check_ifuncs_are_in_time(*link, ifuncs));
  return objects::complete(*link, {mapping_.first_segment(), bias, [](LinkAddress) { return true; }});
}

Result<Library*> ElfLoad::map_objects(const link::Source& source, const Provenance& provenance) {
  DLGRAFT_TRY(host());
  // Another thread may have loaded it meanwhile.
  if (Library* loaded = transaction_.registry().find_by_file(source.stamp())) return loaded;
  if (source.is_on_noexec_mount()) return os::noexec_mount_error();
  const Policy& policy = transaction_.policy();
  if (transaction_.cache_use() != CacheUse::none)
    trace(Topic::libs, "libs: ", Untrusted{source.name()}, " is linked at each load, and so has no prepared image");
  const bool is_debuggable = policy.debuggable || (policy.opens_files && os::is_jit_debugger_attached());
  DLGRAFT_TRY_ASSIGN(auto link, objects::read(source, &arch::native()));
  DLGRAFT_TRY(objects::make_image(*link, {&platform::native_profile(), policy.needed_libraries, is_debuggable}));

  auto library = std::make_unique<MappedLibrary>(source);
  DLGRAFT_TRY(library->map_objects(std::move(link), policy));
  library->settle(provenance, may_bridge());
  DLGRAFT_TRY(library->show_linked_image(is_debuggable));
  Library* const adopted = library.get();
  DLGRAFT_TRY(transaction_.adopt(std::move(library), source, provenance));
  return adopted;
}

}  // namespace dlgraft::loader
