// glibc gives its spare static TLS only to a library that it opens itself, and fills a new thread's only from such a
// library. So a block is claimed with a generated library that has nothing but initial-exec TLS.
#include "platform/spare_tls.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "os/file.h"
#include "os/process.h"
#include "platform/glibc/generated_library.h"
#include "platform/glibc/state.h"

namespace dlgraft::platform {
namespace {

constexpr char tunables_variable[] = "GLIBC_TUNABLES";
constexpr std::string_view spare_tls_tunable = "glibc.rtld.optional_static_tls=";

// As glibc reads it: the last mention counts, and the number is written as in C.
[[gnu::cold]] uint64_t spare_tls_in(std::string_view tunables) {
  uint64_t bytes = 0;
  while (!tunables.empty()) {
    std::string_view text = take_field(tunables, ":");
    if (!text.starts_with(spare_tls_tunable)) continue;
    text.remove_prefix(spare_tls_tunable.size());
    const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
    const int base = is_hex ? 16 : text.starts_with('0') ? 8 : 10;
    std::from_chars(text.data() + (is_hex ? 2 : 0), text.data() + text.size(), bytes, base);
  }
  return bytes;
}

struct SpareTlsLibrary {
  static constexpr char name[] = "dlgraft-static-tls";
  // In the p_paddr of its last segment, which no loader reads.
  static constexpr uint64_t mark = 0x736c'7466'6172'676c;
  static constexpr uint16_t segment_count = 4;

  elf::Header header = glibc::library_header(segment_count);
  elf::ProgramHeader segments[segment_count]{};
  elf::DynamicEntry dynamic[7]{};
  elf::Symbol null_symbol{};
  elf::Rela relocation{};
  int64_t block_offset = 0;  // the relocation's place
  char strings[8]{};

  // The initial data lies past the end of the file, and so is zeros.
  [[gnu::cold]] SpareTlsLibrary(uint64_t size, uint64_t alignment) {
    const uint64_t data_at = align_up(uint64_t{sizeof *this}, alignment);
    segments[0] = glibc::data_segment(elf::pt_load, 0, sizeof *this, glibc::largest_page);
    segments[0].p_memsz = data_at + size;
    segments[1] = glibc::data_segment(elf::pt_dynamic, offsetof(SpareTlsLibrary, dynamic), sizeof dynamic, 8);
    segments[2] = glibc::stack_segment;
    segments[3] = glibc::data_segment(elf::pt_tls, data_at, size, alignment);
    segments[3].p_paddr = mark;
    dynamic[0] = {elf::dt_strtab, offsetof(SpareTlsLibrary, strings)};
    dynamic[1] = {elf::dt_strsz, sizeof strings};
    dynamic[2] = {elf::dt_symtab, offsetof(SpareTlsLibrary, null_symbol)};
    dynamic[3] = {elf::dt_rela, offsetof(SpareTlsLibrary, relocation)};
    dynamic[4] = {elf::dt_relasz, sizeof relocation};
    dynamic[5] = {elf::dt_relaent, sizeof relocation};
    const auto type = std::ranges::find(arch::native().relocation_types, arch::RelocationKind::tls_static,
                                        &arch::RelocationType::kind);
    relocation = {offsetof(SpareTlsLibrary, block_offset), type->number, 0};
  }
};

// A debugger opens the path that glibc was given. By way of the thread's number it finds nothing, where /proc/self/fd
// would lead to a descriptor of its own, such as a pipe that it then waits on.
[[gnu::cold]] Result<arena::String> path_for_this_process(const os::File& file) {
  const auto thread = os::link_target("/proc/thread-self");
  if (!thread) return fail(DLGRAFT_ERROR_SYSTEM, "/proc is not mounted");
  return arena::concat("/proc/self/task/", file_name_of(*thread), "/fd/", file.descriptor());
}

[[gnu::cold]] Result<link_map*> open_generated(const os::File& file) {
  auto* const open = glibc::system_symbol<void*(const char*, int)>("dlopen");
  if (open == nullptr || glibc::state.is_list_torn) {
    return fail(DLGRAFT_ERROR_SYSTEM, "the process was forked in the middle of a dlopen or dlclose");
  }
  DLGRAFT_TRY_ASSIGN(arena::String path, path_for_this_process(file));
  // glibc answers a path that it has seen with the same library, whichever file has that descriptor now.
  while (void* const earlier = pin_module(path.c_str())) {
    close_handle(earlier);
    path = arena::concat("/", path);
  }
  if (void* const handle = open(path.c_str(), RTLD_NOW)) return static_cast<link_map*>(handle);
  std::string_view cause = glibc::system_symbol<char*()>("dlerror")();
  if (cause.starts_with(arena::concat(path, ": "))) cause.remove_prefix(path.size() + 2);
  return fail(DLGRAFT_ERROR_SYSTEM, Untrusted{cause});
}

}  // namespace

bool glibc::is_spare_tls_library(const elf::PhdrInfo& module) {
  return module.dlpi_phnum == SpareTlsLibrary::segment_count &&
         module.dlpi_phdr[module.dlpi_phnum - 1].p_paddr == SpareTlsLibrary::mark;
}

// It runs at the start, as the program may change its environment later.
[[gnu::section(".text.startup")]] uint64_t requested_spare_tls() {
  constexpr uint64_t unknown = UINT64_MAX;
  static constinit std::atomic<uint64_t> known{unknown};
  if (known == unknown) {
    const std::string_view tunables = os::environment_variable(tunables_variable);
    known = tunables.empty() || has_export_table() ? 0 : spare_tls_in(tunables);
  }
  return known;
}

[[gnu::cold]] std::string spare_tls_setting(uint64_t bytes) {
  constexpr uint64_t by_default = 512;
  const std::string_view tunables = os::environment_variable(tunables_variable);
  std::string setting = concat(tunables_variable, "=");
  for (std::string_view rest = tunables; !rest.empty();) {
    const std::string_view other = take_field(rest, ":");
    if (!other.empty() && !other.starts_with(spare_tls_tunable)) append(setting, other, ":");
  }
  append(setting, spare_tls_tunable, std::max({bytes, spare_tls_in(tunables), by_default}));
  return setting;
}

[[gnu::cold]] Result<SpareTlsBlock> claim_spare_tls(uint64_t size, uint64_t alignment) {
  const SpareTlsLibrary library(size, alignment);
  DLGRAFT_TRY_ASSIGN(const os::File file,
                     os::File::in_memory(SpareTlsLibrary::name, std::as_bytes(std::span(&library, 1))));
  DLGRAFT_TRY_ASSIGN(link_map* const map, open_generated(file));
  // Symbolizers open the modules by their names, and the descriptor is about to be reused. Every such path is longer.
  (void)with_modules_held([&](ModuleCounts) -> Result<void> {
    std::memcpy(map->l_name, SpareTlsLibrary::name, sizeof SpareTlsLibrary::name);
    return {};
  });
  const Address base(map->l_addr);
  return SpareTlsBlock{pointer_to<SpareTlsLibrary>(base)->block_offset, size, base + library.segments[3].p_vaddr};
}

}  // namespace dlgraft::platform
