#include "loader/elf/tls_shortage.h"

#include "arch/native.h"
#include "loader/dl/wrappers.h"
#include "loader/elf/backend.h"
#include "platform/spare_tls.h"
#include "runtime/state.h"

namespace dlgraft::loader {
namespace {

// It travels to claim_for_demand() as the bytes of a Restart's argument.
struct TlsDemand {
  uint64_t size;
  uint64_t alignment;
  uint64_t thread_pointer_alignment;
  size_t blocks_claimed;  // when it was made
};

// The alignment of the thread pointer. The system loader derives it from the modules that it starts with, and refuses a
// later module that needs more.
uint64_t thread_pointer_alignment() {
  uint64_t alignment = arch::native().thread_pointer_alignment;
  for (const HostLibrary* library : known_host().libraries()) {
    if (library->is_initial() || library->holds(arch::own_elf_header()))
      alignment = std::max(alignment, library->image.tls_or_empty().alignment());
  }
  return alignment;
}

// Under `dlgraft run` the system loader opens nothing that needs the room, and one large block wastes the least. Any
// other host keeps the rest for what it opens itself.
Result<platform::SpareTlsBlock> claim_block(const TlsDemand& demand) {
  if (const uint64_t all = platform::requested_spare_tls(); dl::is_preloaded() && all > demand.size) {
    if (auto block = platform::claim_spare_tls(all, demand.alignment)) return block;
  }
  return platform::claim_spare_tls(demand.size, demand.alignment);
}

// The load lock makes threads take turns, so that none fails for want of the block that another is about to add.
void claim_for_demand(const arena::String& argument) {
  const TlsDemand demand = *Bytes(argument.data(), argument.size()).read<TlsDemand>(0);
  runtime::StaticTlsPool& pool = runtime::state.static_tls;
  platform::with_load_lock_held([&] {
    if (const LoaderLock lock; pool.blocks_claimed() != demand.blocks_claimed) return;
    auto block = claim_block(demand);
    const LoaderLock lock;
    if (block) return pool.add_claimed(*block, demand.thread_pointer_alignment);
    pool.note_refusal(demand.size, block.error().message);
  });
}

uint64_t in_pages(uint64_t bytes) { return align_up(bytes, uint64_t{4096}); }

// How the program's user can ask the system loader for enough. Empty where that cannot help.
std::string way_to_start(const elf::Segment& tls, bool opens_files) {
  if (!platform::native_profile().has_spare_tls) return "";
  // The setting replaces the system loader's default, which other modules may have used up.
  constexpr uint64_t margin = 1024;
  const uint64_t needed = tls.memory_size + tls.alignment() + margin;
  const uint64_t asked = platform::requested_spare_tls();
  const uint64_t total = opens_files ? in_pages(asked + needed) : std::max(asked, in_pages(needed));
  const std::string_view also = opens_files ? "" : " and let the options open files";
  if (dl::is_preloaded()) {
    const bool is_within_limits = total <= platform::most_spare_tls && tls.alignment() <= platform::spare_tls_alignment;
    return is_within_limits ? concat("start the program with `dlgraft run --static-tls ", total, "`", also) : "";
  }
  if (tls.alignment() > thread_pointer_alignment()) return "";
  return concat("start the program with ", Untrusted{platform::spare_tls_setting(total)}, " in its environment", also);
}

// Empty if only the library can be changed.
std::string tls_remedy(const elf::Segment& tls, bool opens_files) {
  const std::string macro = concat("put DLGRAFT_STATIC_TLS(", in_pages(tls.memory_size + tls.alignment()), "); in ");
  if (platform::has_export_table()) return concat(macro, "a C or C++ file of this static program");
  std::string way = way_to_start(tls, opens_files);
  const bool is_linked = startup_modules().find_by_address(arch::own_elf_header()) != nullptr;
  if (!is_linked && !platform::native_profile().has_spare_tls)
    return "link the program to dlgraft, which it now opens late";
  if (!is_linked || dl::is_preloaded()) return way;
  return concat(macro, "the host", way.empty() ? "" : ", or ", way);
}

}  // namespace

Error handle_tls_shortage(Transaction& transaction, const elf::Segment& tls) {
  runtime::StaticTlsPool& pool = runtime::state.static_tls;
  // A block starts as far past an aligned address as its segment does.
  const uint64_t skew = tls.address.value & (tls.alignment() - 1);
  const TlsDemand demand{std::max<uint64_t>(skew + tls.memory_size, 1), tls.alignment(), thread_pointer_alignment(),
                         pool.blocks_claimed()};
  std::optional<arena::String> refusal;
  if (platform::requested_spare_tls() != 0 && demand.alignment <= demand.thread_pointer_alignment) {
    refusal =
        transaction.policy().opens_files ? pool.take_refusal(demand.size) : "the options allow no file to be opened";
    if (!refusal) {
      return transaction.restart(
          {transaction.cache_use(), claim_for_demand, arena::String(Bytes(&demand, sizeof demand).as_text())});
    }
  }
  std::string remedy = tls_remedy(tls, transaction.policy().opens_files);
  const bool is_few =
      demand.size <= platform::few_static_tls_bytes && demand.alignment <= demand.thread_pointer_alignment;
  if (!is_few || remedy.empty()) {
    append(remedy, remedy.empty() ? "" : ", or ", "rebuild the library without -ftls-model=initial-exec");
  }
  return fail(DLGRAFT_ERROR_STATIC_TLS, "it needs ", tls.memory_size, " bytes of static TLS, aligned to ",
              tls.alignment(), ", for its initial-exec variables, and ", pool.longest_gap(), " bytes are left; ",
              remedy, refusal ? concat("\n  No more could be had from the system loader: ", *refusal, ".") : "")
      .phrased(runtime::no_static_tls);
}

}  // namespace dlgraft::loader
