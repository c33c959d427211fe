#include "os/written_image.h"

#include "os/memfd.h"

namespace dlgraft::os {
namespace {

bool is_constant(Protection protection) { return !protection.write && protection != no_access; }

FileOffset offset_in(MemoryRange image, MemoryRange part) {
  return FileOffset(address_of(part.data()) - address_of(image.data()));
}

Result<File> sealed_copy_of(MemoryRange image, std::span<const ProtectedPages> runs, std::string_view name) {
  DLGRAFT_TRY_ASSIGN(Memfd memfd, Memfd::for_code(name, image.size()));
  for (const auto& [range, protection] : runs) {
    if (is_constant(protection)) DLGRAFT_TRY(memfd.write(offset_in(image, range), {range.data(), range.size()}));
  }
  return std::move(memfd).seal();
}

Error with_remedy(Error refusal, std::span<const ProtectedPages> runs, bool is_from_memfd) {
  if (refusal.code != DLGRAFT_ERROR_PERMISSION_DENIED) return refusal;
  const auto is_writable_code = [](const ProtectedPages& run) {
    return run.protection.write && run.protection.execute;
  };
  if (std::ranges::any_of(runs, is_writable_code)) {
    refusal.message +=
        "\n  It has pages that are both writable and executable; link it so that code and data lie apart.";
  } else if (is_from_memfd) {
    refusal.message += "\n  That holds even for a sealed memfd, so only code that is mapped from its own file can run.";
  } else {
    refusal.message +=
        "\n  Its code had to be copied or relocated, and memory that was writable may not execute here. "
        "dlgraft_options_set_use_memfd (--memfd) maps such code from a sealed memfd.";
  }
  return refusal;
}

}  // namespace

Result<void> protect_written_image(MemoryRange image, std::span<const ProtectedPages> runs, MemfdName memfd) {
  File sealed;
  if (memfd) {
    DLGRAFT_TRY_ASSIGN(sealed, sealed_copy_of(image, runs, *memfd));
  }
  for (const auto& [range, protection] : runs) {
    if (protection == read_write) continue;
    auto changed = sealed && is_constant(protection) ? map_file_over(range, sealed, offset_in(image, range), protection)
                                                     : protect(range, protection);
    if (!changed)
      return protection.execute ? with_remedy(changed.take_error(), runs, memfd.has_value()) : changed.take_error();
  }
  return {};
}

}  // namespace dlgraft::os
