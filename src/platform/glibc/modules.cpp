// The modules of glibc's loader, and that loader's own functions.
#include <execinfo.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

#include "arch/native.h"
#include "base/lifetime.h"
#include "elf/image.h"
#include "os/process.h"
#include "platform/glibc/export_table.h"
#include "platform/glibc/generated_library.h"
#include "platform/glibc/state.h"

// A weak definition, since gold gives a weak reference in a program the load address in place of null.
[[gnu::weak]] constinit dlgraft::platform::glibc::ExportTable dlgraft_static_host{};

namespace dlgraft::platform {
namespace {

// glibc's structures are passed on as those of elf/dl_abi.h, so they must be laid out alike.
static_assert(sizeof(link_map) == sizeof(elf::LinkMap) && sizeof(dl_phdr_info) == sizeof(elf::PhdrInfo) &&
              sizeof(dl_find_object) == sizeof(elf::FoundObject) && sizeof(Dl_info) == sizeof(elf::AddressInfo) &&
              offsetof(dl_find_object, dlfo_eh_frame) == offsetof(elf::FoundObject, dlfo_eh_frame) &&
              offsetof(Dl_serinfo, dls_serpath) == sizeof(elf::SearchInfo) &&
              sizeof(Dl_serpath) == sizeof(elf::SearchFolder));

// For a signal handler that cannot have the list lock, because its own thread is as good as holding it.
[[gnu::cold]] int iterate_without_lock(elf::PhdrVisitor* visit, void* context) {
  const r_debug* const debug = glibc::live_debug();
  for (const link_map* map = debug != nullptr ? debug->r_map : nullptr; map != nullptr; map = map->l_next) {
    const auto module = module_at(map->l_prev == nullptr ? Address(getauxval(AT_PHDR)) : address_of(map->l_ld));
    if (!module) continue;
    // The counts are not to be had, and zero makes whoever caches by them look afresh.
    elf::PhdrInfo info{
        map->l_addr, map->l_name, module->headers.data(), static_cast<uint16_t>(module->headers.size()), 0, 0,
        0,           nullptr};
    if (const int stop = visit(&info, sizeof info, context)) return stop;
  }
  return 0;
}

// Until `visit` returns true or fails. No exception may pass through the system loader.
Result<void> walk_system_list(FunctionRef<Result<bool>(const elf::PhdrInfo&)> visit) {
  struct Walk {
    decltype(visit) step;
    Result<bool> is_over;
  } walk{visit, false};
  const auto take_step = [](elf::PhdrInfo* info, size_t, void* context) noexcept -> int {
    auto& [step, is_over] = *static_cast<Walk*>(context);
    try {
      is_over = step(*info);
    } catch (const std::bad_alloc&) {
      is_over = Error{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"};
    }
    return !is_over || *is_over;
  };
  iterate_phdr(take_step, &walk);
  DLGRAFT_TRY(std::move(walk.is_over));
  return {};
}

HostModule module_of(const elf::PhdrInfo& info) {
  return {info.dlpi_name != nullptr ? info.dlpi_name : "",
          {info.dlpi_addr},
          {info.dlpi_phdr, info.dlpi_phnum},
          info.dlpi_tls_modid,
          info.dlpi_tls_data};
}

bool holds_dlgraft(const HostModule& module) {
  const LinkAddress header = arch::own_elf_header() - module.bias;
  return std::ranges::any_of(module.headers, [&](const elf::ProgramHeader& segment) {
    return segment.p_type == elf::pt_load && segment.p_offset == 0 && segment.p_vaddr == header.value;
  });
}

// What glibc opens for itself in a static program, as for iconv, runs on a second libc, and is left out.
[[gnu::cold]] Result<void> for_each_static_module(FunctionRef<Result<bool>(const HostModule&)> visit) {
  std::optional<HostModule> program;
  DLGRAFT_TRY(walk_system_list([&](const elf::PhdrInfo& info) -> Result<bool> {
    if (holds_dlgraft(module_of(info))) program = module_of(info);
    return program.has_value();
  }));
  if (!program) return fail(DLGRAFT_ERROR_UNSUPPORTED, "the static program cannot find its own ELF header");
  DLGRAFT_TRY_ASSIGN(bool is_over, visit(*program));
  for (const auto* library = dlgraft_static_host.libraries; !is_over && library->soname != nullptr; ++library) {
    const HostModule stand_in{
        library->soname, {address_of(library->headers).value}, {library->headers, library->header_count}};
    DLGRAFT_TRY_ASSIGN(is_over, visit(stand_in));
  }
  return {};
}

}  // namespace

bool has_export_table() { return dlgraft_static_host.libraries != nullptr; }

// glibc unmaps nothing during a walk of its list, so `body` runs in the first step of one.
Result<void> with_modules_held(FunctionRef<Result<void>(ModuleCounts)> body) {
  return walk_system_list([&](const elf::PhdrInfo& first) -> Result<bool> {
    // A walk without the lock has no counts.
    const ScopedValue held(glibc::holds_list_lock, first.dlpi_adds != 0);
    DLGRAFT_TRY(body({first.dlpi_adds, first.dlpi_subs}));
    return true;
  });
}

Result<void> for_each_module(FunctionRef<Result<bool>(const HostModule&)> visit) {
  if (has_export_table()) return for_each_static_module(visit);
  const Address vdso = os::vdso_address();
  return walk_system_list([&](const elf::PhdrInfo& info) -> Result<bool> {
    if (align_down(address_of(info.dlpi_phdr), arch::native().load_address.smallest_page) == vdso) return false;
    if (info.dlpi_name == glibc::state.unmapped_module_name || glibc::is_spare_tls_library(info)) return false;
    return visit(module_of(info));
  });
}

SystemSymbol glibc::read_symbol(Address in_module, std::string_view name) {
  const auto module = module_at(in_module);
  if (!module) return {};
  // ld.so has no dependencies, so reading it allocates nothing, as a signal handler needs.
  elf::Image image;
  if (!image.parse_running(module->headers, arch::native(), module->bias)) return {};
  const elf::Symbol* symbol = image.symbols().find(elf::SymbolQuery(name));
  return symbol != nullptr ? SystemSymbol{module->bias + LinkAddress(symbol->st_value), symbol->st_size}
                           : SystemSymbol{};
}

// By a string of libc's own, where the address of a function could be the program's PLT entry.
Address libc_function(std::string_view name) {
  return has_export_table() ? Address() : glibc::read_symbol(address_of(gnu_get_libc_version()), name).address;
}

std::optional<HostModule> module_at(Address address) {
  elf::FoundObject found;
  if (find_object(pointer_to(address), &found) != 0) return std::nullopt;
  const elf::LinkMap& map = *found.dlfo_link_map;
  if (map.l_name == glibc::state.unmapped_module_name) return std::nullopt;
  // The program may be known to glibc segment by segment.
  if (map.l_prev == nullptr && *map.l_name == '\0') {
    return {
        {"", {map.l_addr}, {pointer_to<const elf::ProgramHeader>(Address(getauxval(AT_PHDR))), getauxval(AT_PHNUM)}}};
  }
  const auto& header = *static_cast<const elf::Header*>(found.dlfo_map_start);
  if (std::memcmp(&header, elf::magic.data(), elf::magic.size()) != 0) return std::nullopt;
  const auto* headers = pointer_to<const elf::ProgramHeader>(address_of(&header) + header.e_phoff);
  return {{map.l_name, {map.l_addr}, {headers, header.e_phnum}}};
}

const r_debug* glibc::live_debug() {
  if (has_export_table()) return dlgraft_static_host.debug != nullptr ? &dlgraft_static_host.debug->base : nullptr;
  const elf::LinkMap* const program = link_map_at(Address(getauxval(AT_PHDR)));
  for (const auto* entry = program ? program->l_ld : nullptr; entry != nullptr && entry->d_tag != elf::dt_null;
       ++entry) {
    if (entry->d_tag == elf::dt_debug) return pointer_to<const r_debug>(Address(entry->d_val));
  }
  return nullptr;
}

Address glibc::system_loader_base() {
  if (const uint64_t base = getauxval(AT_BASE); base != 0 || has_export_table()) return Address(base);
  const r_debug* const debug = live_debug();
  return Address(debug != nullptr ? debug->r_ldbase : 0);
}

// glibc lets unwinders find a module only once it is relocated.
bool is_relocated(Address address) { return has_export_table() || link_map_at(address) != nullptr; }

elf::LinkMap* link_map_at(Address address) {
  elf::FoundObject found;
  return find_object(pointer_to(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

void use_system_symbols(SystemSymbolFinder* finder) {
  const auto look_up = []<typename Function>(std::atomic<Function*>& function, std::string_view name) {
    if (Function* found = glibc::system_symbol<Function>(name)) function = found;
  };
  glibc::state.find_symbol = finder;
  look_up(glibc::state.iterate_phdr, "dl_iterate_phdr");
  look_up(glibc::state.find_object, "_dl_find_object");
  look_up(glibc::state.tls_get_addr, "__tls_get_addr");
}

int iterate_phdr(elf::PhdrVisitor* visit, void* context) {
  if (glibc::own_list_locks != 0 && !glibc::holds_list_lock && glibc::is_list_lock_half_taken())
    return iterate_without_lock(visit, context);
  const ScopedValue walking(glibc::own_list_locks, glibc::own_list_locks + 1);
  return glibc::state.iterate_phdr.load()(reinterpret_cast<int (*)(dl_phdr_info*, size_t, void*)>(visit), context);
}

int find_object(void* address, elf::FoundObject* result) {
  return glibc::state.find_object.load()(address, reinterpret_cast<dl_find_object*>(result));
}

void* tls_get_addr(const elf::TlsIndex* index) { return glibc::state.tls_get_addr.load()(index); }

std::optional<int> describe_handle(void* handle, int request, void* result) {
  auto* const info = pointer_to<int(void*, int, void*)>(libc_function("dlinfo"));
  return info != nullptr ? std::optional(info(handle, request, result)) : std::nullopt;
}

// With RTLD_NOLOAD, dlopen maps nothing.
void* pin_module(const char* path) {
  auto* const open = glibc::system_symbol<void*(const char*, int)>("dlopen");
  return open != nullptr && !glibc::state.is_list_torn ? open(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

bool close_handle(void* handle) {
  auto* const close = glibc::system_symbol<int(void*)>("dlclose");
  return close != nullptr && close(handle) == 0;
}

void load_unwinder() {
  void* frame = nullptr;
  if (!glibc::state.is_list_torn) backtrace(&frame, 1);
}

bool loads_unwinder(std::string_view function) {
  return function == "backtrace" || function == "pthread_exit" || function == "pthread_cancel" ||
         function == "thrd_exit";
}

}  // namespace dlgraft::platform
