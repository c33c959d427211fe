#include "runtime/thunk_blocks.h"

#include <cerrno>

#include "arch/native.h"
#include "elf/layout.h"
#include "os/error.h"
#include "os/written_image.h"
#include "platform/platform.h"

namespace dlgraft::runtime {
namespace {

Bytes original_block() { return {dlgraft_arch_thunk_block, arch::thunk_block_size()}; }

// Each of these puts the block's code in the place of `code`, which is writable until one succeeds.

Result<void> copy_block(os::MemoryRange code, os::MemfdName memfd) {
  std::memcpy(code.data(), original_block().data(), code.size());
  arch::flush_instruction_cache(code);
  const os::ProtectedPages pages[] = {{code, os::read_execute}};
  return memfd ? os::protect_written_image(code, pages, memfd) : os::protect(code, os::read_execute);
}

// This needs no path, so it serves an empty chroot, and a library whose file has been replaced.
Result<void> duplicate_block(os::MemoryRange code) {
  DLGRAFT_TRY_ASSIGN(os::Mapping duplicate, os::Mapping::duplicate_of(original_block()));
  return duplicate.move_over(code.data()) ? Result<void>() : os::system_error(errno, "mremap");
}

Result<void> map_block_from(const char* path, FileOffset offset, os::MemoryRange code) {
  DLGRAFT_TRY_ASSIGN(const os::File file, os::File::open(path));
  DLGRAFT_TRY_ASSIGN(const size_t count, file.read_at(offset, code));
  if (Bytes(code.data(), count).as_text() != original_block().as_text()) {
    return fail(DLGRAFT_ERROR_SYSTEM, "it is not the file that dlgraft was loaded from");
  }
  return os::map_file_over(code, file, offset, os::read_execute);
}

Result<void> map_block_from_own_file(os::MemoryRange code) {
  const Address block = address_of(original_block().data());
  const auto module = platform::module_at(block);
  if (!module) return fail(DLGRAFT_ERROR_SYSTEM, "dlgraft's own file is not known");
  DLGRAFT_TRY_ASSIGN(const elf::Layout layout, elf::Layout::parse_running(arch::native(), module->headers));
  const LinkAddress linked = block - module->bias;
  const elf::Segment& text = *layout.segment_holding(linked, code.size());
  const std::string_view name = module->path;
  const arena::String path = name.empty()
                                 ? arena::String("/proc/self/exe")
                                 : arena::join_path(platform::origin_of_module(block, name), file_name_of(name));
  return about(path, map_block_from(path.c_str(), text.offset + (linked - text.address), code));
}

// It makes further system calls only once the usual way has been refused.
Result<void> place_block(os::MemoryRange code, bool may_use_memfd) {
  // Some hosts move their code into anonymous memory, for huge pages. A duplicate of that takes the contents along.
  if (original_block().data()[0] == std::byte{0}) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "the system forbids generated code, and no file backs dlgraft's own");
  }
  auto copied = copy_block(code, std::nullopt);
  if (copied || copied.error().code != DLGRAFT_ERROR_PERMISSION_DENIED) return copied;

  Error refusal = copied.take_error();
  const auto succeeds = [&](const Result<void>& attempt) {
    if (!attempt) append(refusal.message, "\n  Nor can dlgraft's own stubs be mapped again: ", attempt.error().message);
    return static_cast<bool>(attempt);
  };
  if (succeeds(duplicate_block(code)) || (may_use_memfd && succeeds(copy_block(code, "dlgraft-thunks"))) ||
      succeeds(map_block_from_own_file(code))) {
    return {};
  }
  if (!may_use_memfd) refusal.message += "\n  dlgraft_options_set_use_memfd (--memfd) would put them in a memfd.";
  return refusal;
}

}  // namespace

Result<os::Mapping> map_thunk_block(bool may_use_memfd) {
  const size_t size = arch::thunk_block_size();
  DLGRAFT_TRY_ASSIGN(os::Mapping block, os::Mapping::anonymous(2 * size, os::read_write));
  DLGRAFT_TRY(about("cannot make a stub", place_block(block.range().first(size), may_use_memfd)));
  return block;
}

}  // namespace dlgraft::runtime
