// What `check` says of initial-exec TLS. A host's reserve is small, and all of its libraries share it.
#include <algorithm>

#include "inspect/findings.h"
#include "platform/spare_tls.h"

namespace dlgraft::inspect {
namespace {

// The least that a host has, which is in a shared module that links libdlgraft.a.
constexpr uint64_t least_reserve = 512;

// A library's thread-local variables are one block, so all go into the reserve if one is reached by initial-exec.
struct StaticBlock {
  const link::Object* owner;
  std::vector<const link::Object*> users;  // whose code reaches it so

  const elf::Segment& tls() const { return *owner->image.tls(); }
  uint64_t room() const { return align_up(tls().memory_size, tls().alignment()); }
  bool is_over_aligned() const { return tls().alignment() > owner->image.architecture().thread_pointer_alignment; }
};

std::vector<StaticBlock> static_blocks_of(std::span<const link::GroupLinker::Member> members) {
  std::unordered_map<const link::Object*, std::vector<const link::Object*>> users_by_owner;
  for (const auto& member : members) {
    for (const auto& [relocation, binding] : member.fixups) {
      if (relocation.type->kind != arch::RelocationKind::tls_static) continue;
      auto& users = users_by_owner[binding.definition.object];
      if (users.empty() || users.back() != &member.object) users.push_back(&member.object);
    }
  }
  std::vector<StaticBlock> blocks;
  for (const auto& member : members) {
    const auto users = users_by_owner.find(&member.object);
    if (users != users_by_owner.end()) blocks.push_back({&member.object, std::move(users->second)});
  }
  return blocks;
}

// A build may leave out the note, and a version script may hide the symbol.
bool has_go_runtime(const link::Object* object) {
  constexpr uint32_t go_build_id = 4;
  return object->image.symbols().find(elf::SymbolQuery("_cgo_topofstack")) != nullptr ||
         !object->image.find_note(elf::pt_note, "Go", go_build_id).empty();
}

// What the library's author can do about a block that is too large.
std::string change_to_library(const StaticBlock& block) {
  if (std::ranges::any_of(block.users, has_go_runtime)) {
    return "Go always uses initial-exec, which takes the thread-local variables of the library's C code along; "
           "those could move to a shared library of their own";
  }
  std::string users;
  for (const link::Object* user : block.users) {
    append(users, users.empty() ? "" : " and ", user == block.owner ? "it" : printable(user->path()));
  }
  return concat("It needs none if you rebuild ", users, block.owner->is_from_object_files ? " with -fPIC and" : "",
                " without initial-exec, which -ftls-model or a variable's tls_model attribute asks for");
}

}  // namespace

void check_static_tls(const Graph& graph, std::span<const link::GroupLinker::Member> members, uint64_t added_room,
                      Findings& findings) {
  const std::vector<StaticBlock> blocks = static_blocks_of(members);
  uint64_t total = 0;
  for (const StaticBlock& block : blocks) total += block.room();
  const bool has_spare_tls = !graph.has_export_table() && graph.options().system->has_spare_tls;
  for (const StaticBlock& block : blocks) {
    if (total <= added_room && block.tls().alignment() <= platform::spare_tls_alignment) continue;
    const bool is_few = block.room() <= platform::few_static_tls_bytes && !block.is_over_aligned();
    // Where a larger block is at fault, that has the warning.
    const auto is_larger = [](const StaticBlock& other) { return other.room() > platform::few_static_tls_bytes; };
    if (is_few && (total <= least_reserve + added_room || std::ranges::any_of(blocks, is_larger))) continue;
    const bool fits_alone = block.room() <= least_reserve && !block.is_over_aligned();
    findings.warn(Warning::static_tls, Module::of(*block.owner), {}, "it needs ", block.tls().memory_size,
                  " bytes of static TLS (initial-exec)",
                  block.is_over_aligned() ? concat(" aligned to ", block.tls().alignment()) : "",
                  fits_alone ? ", which fit unless other libraries have used up the host's reserve"
                             : ", which a host's reserve may be too small for",
                  "\n  A host can reserve more with DLGRAFT_STATIC_TLS",
                  has_spare_tls ? ", `dlgraft run --static-tls` or glibc's tunable glibc.rtld.optional_static_tls" : "",
                  ".", fits_alone ? "" : concat("\n  ", change_to_library(block), "."));
  }
}

}  // namespace dlgraft::inspect
