// The modules of musl's loader, and that loader's own functions. It never unmaps a module that it has listed, lists one
// only once that is relocated, and holds no lock while it runs other code. So nothing here takes a lock.
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>

#include "arch/native.h"
#include "base/lifetime.h"
#include "os/process.h"
#include "platform/musl/musl.h"

[[gnu::weak]] constinit dlgraft::platform::musl::ExportTable dlgraft_static_host{};

extern "C" void* __tls_get_addr(const dlgraft::elf::TlsIndex* index);
// Only a dynamic program has it.
extern "C" [[gnu::weak, gnu::visibility("default")]] dlgraft::platform::musl::DebugRecord* _dl_debug_addr;

namespace dlgraft::platform {
namespace {

// musl's structures are passed on as those of elf/dl_abi.h, so they must be laid out alike.
static_assert(sizeof(link_map) == sizeof(elf::LinkMap) && sizeof(dl_phdr_info) == sizeof(elf::PhdrInfo) &&
              sizeof(Dl_info) == sizeof(elf::AddressInfo));

// dlgraft may share its GOT with an unwinder, and must not call through the slot that it redirects there.
constinit std::atomic<decltype(&dl_iterate_phdr)> systems_iterate_phdr = &dl_iterate_phdr;

// dlgraft-static replaces musl's dl_iterate_phdr, so that the program's unwinder sees loaded code.
elf::PhdrInfo static_program_info() {
  const std::span headers(pointer_to<const elf::ProgramHeader>(Address(getauxval(AT_PHDR))), getauxval(AT_PHNUM));
  elf::PhdrInfo info{0, "/proc/self/exe", headers.data(), static_cast<uint16_t>(headers.size()), 0, 0, 0, nullptr};
  for (const elf::ProgramHeader& header : headers) {
    if (header.p_type == elf::pt_load && header.p_offset == 0) {
      info.dlpi_addr = arch::own_elf_header().value - header.p_vaddr;
    } else if (header.p_type == elf::pt_tls) {
      const elf::TlsIndex start{info.dlpi_tls_modid = 1, 0};
      info.dlpi_tls_data = __tls_get_addr(&start);
    }
  }
  return info;
}

int iterate_system_list(elf::PhdrVisitor* visit, void* context) {
  if (has_export_table()) {
    elf::PhdrInfo program = static_program_info();
    return visit(&program, sizeof program, context);
  }
  return systems_iterate_phdr.load()(reinterpret_cast<int (*)(dl_phdr_info*, size_t, void*)>(visit), context);
}

// Until `visit` returns true. musl has no unwind tables, so `visit` must not throw.
void find_listed(FunctionRef<bool(const elf::PhdrInfo&, bool is_program)> visit) {
  struct Walk {
    decltype(visit) step;
    bool is_first;
  } walk{visit, true};
  const auto take_step = [](elf::PhdrInfo* info, size_t, void* context) noexcept -> int {
    auto& [step, is_first] = *static_cast<Walk*>(context);
    return step(*info, std::exchange(is_first, false));
  };
  iterate_system_list(take_step, &walk);
}

HostModule module_of(const elf::PhdrInfo& info, bool is_program) {
  const musl::DebugRecord* const debug = musl::system_debug();
  const bool is_libc = !is_program && debug != nullptr && debug->loader_base == info.dlpi_addr;
  return {is_program ? "" : info.dlpi_name,
          {info.dlpi_addr},
          {info.dlpi_phdr, info.dlpi_phnum},
          info.dlpi_tls_modid,
          info.dlpi_tls_data,
          is_libc ? musl_profile.libc : ""};
}

// From the start of the first segment to the end of the last.
musl::ImageRange range_of(const HostModule& module) {
  musl::ImageRange range{Address(UINT64_MAX), {}};
  for (const elf::ProgramHeader& header : module.headers) {
    if (header.p_type != elf::pt_load) continue;
    const Address start = module.bias + LinkAddress(header.p_vaddr);
    range.start = std::min(range.start, align_down(start, arch::native().load_address.smallest_page));
    range.end = std::max(range.end, start + header.p_memsz);
  }
  return range;
}

ModuleCounts module_counts() {
  // Every dlopen counts, even of what is loaded already.
  return {musl::program_info().dlpi_adds, 0};
}

}  // namespace

elf::PhdrInfo musl::program_info() {
  elf::PhdrInfo program{};
  find_listed([&](const elf::PhdrInfo& first, bool) { return program = first, true; });
  return program;
}

musl::DebugRecord* musl::system_debug() { return &_dl_debug_addr != nullptr ? _dl_debug_addr : nullptr; }

bool has_export_table() { return dlgraft_static_host.libraries != nullptr; }

Result<void> with_modules_held(FunctionRef<Result<void>(ModuleCounts)> body) try {
  return body(module_counts());
} catch (const std::bad_alloc&) {
  return Error{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"};
}

void with_modules_held_if_possible(FunctionRef<void()> body) { body(); }
std::optional<ModuleCounts> peek_module_counts() { return module_counts(); }

Result<void> for_each_module(FunctionRef<Result<bool>(const HostModule&)> visit) {
  Result<bool> is_over = false;
  const auto take = [&](const HostModule& module) noexcept {
    try {
      is_over = visit(module);
    } catch (const std::bad_alloc&) {
      is_over = Error{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"};
    }
    return !is_over || *is_over;
  };
  const Address vdso = os::vdso_address();
  find_listed([&](const elf::PhdrInfo& info, bool is_program) {
    const bool is_vdso = align_down(address_of(info.dlpi_phdr), arch::native().load_address.smallest_page) == vdso;
    return !is_vdso && take(module_of(info, is_program));
  });
  for (const StandIn* library = dlgraft_static_host.libraries; library && library->soname; ++library) {
    if (!is_over || *is_over) break;
    take({library->soname, {address_of(library->headers).value}, {library->headers, StandIn::header_count}});
  }
  DLGRAFT_TRY(std::move(is_over));
  return {};
}

std::optional<HostModule> module_at(Address address) {
  std::optional<HostModule> found;
  find_listed([&](const elf::PhdrInfo& info, bool is_program) {
    const HostModule module = module_of(info, is_program);
    if (range_of(module).holds(pointer_to(address))) found = module;
    return found.has_value();
  });
  return found;
}

bool is_relocated(Address /*address*/) { return true; }

// The end of musl's list may be half loaded, so this goes no further than dl_iterate_phdr does.
elf::LinkMap* link_map_at(Address address) {
  const musl::DebugRecord* const debug = musl::system_debug();
  elf::LinkMap* map = nullptr;
  bool is_found = false;
  if (debug == nullptr) return nullptr;
  find_listed([&](const elf::PhdrInfo& info, bool is_program) {
    map = is_program ? debug->first : map->l_next;
    return is_found = range_of(module_of(info, is_program)).holds(pointer_to(address));
  });
  return is_found ? map : nullptr;
}

void use_system_symbols(SystemSymbolFinder* finder) {
  const Address function = has_export_table() ? Address() : finder("dl_iterate_phdr").address;
  if (function != Address()) systems_iterate_phdr = pointer_to<decltype(dl_iterate_phdr)>(function);
}

int iterate_phdr(elf::PhdrVisitor* visit, void* context) {
  // `visit` is called from here and not from musl, so that an exception can pass.
  for (size_t done = 0;;) {
    std::array<elf::PhdrInfo, 8> batch;
    size_t seen = 0;
    find_listed([&](const elf::PhdrInfo& info, bool) {
      if (seen >= done) batch[seen - done] = info;
      return ++seen == done + batch.size();
    });
    if (done == 0) musl::add_frame_header(batch[0]);
    for (elf::PhdrInfo& info : std::span(batch).first(seen - done)) {
      if (const int stop = visit(&info, sizeof info, context)) return stop;
    }
    if (seen != std::exchange(done, seen) + batch.size()) return 0;
  }
}

// musl has no _dl_find_object, but an unwinder that was built for glibc asks for it.
int find_object(void* address, elf::FoundObject* result) {
  const auto module = module_at(address_of(address));
  if (!module) return -1;
  const auto table = std::ranges::find(module->headers, elf::pt_gnu_eh_frame, &elf::ProgramHeader::p_type);
  const musl::ImageRange range = range_of(*module);
  result->dlfo_flags = 0;
  result->dlfo_map_start = pointer_to(range.start);
  result->dlfo_map_end = pointer_to(range.end);
  result->dlfo_link_map = link_map_at(address_of(address));
  result->dlfo_eh_frame =
      table != module->headers.end() ? pointer_to(module->bias + LinkAddress(table->p_vaddr)) : nullptr;
  return 0;
}

void* tls_get_addr(const elf::TlsIndex* index) { return __tls_get_addr(index); }

// musl's dlinfo gives only the link_map, which dlgraft can too.
std::optional<int> describe_handle(void* /*handle*/, int /*request*/, void* /*result*/) { return std::nullopt; }

// By the name of its file first, as musl then opens nothing.
void* pin_module(const char* path) {
  if (musl::system_debug() == nullptr) return nullptr;
  for (const char* name : {file_name_of(path).data(), path}) {
    auto* const map = static_cast<elf::LinkMap*>(dlopen(name, RTLD_LAZY | RTLD_NOLOAD));
    if (map != nullptr && std::strcmp(map->l_name, path) == 0) return map;
    if (map == nullptr) dlerror();
  }
  return nullptr;
}

bool close_handle(void* handle) { return musl::system_debug() != nullptr && dlclose(handle) == 0; }

// A cancelled thread runs its cleanup handlers from a list, and there is no backtrace().
void load_unwinder() {}
bool loads_unwinder(std::string_view /*function*/) { return false; }

bool is_blocking_other_loads() { return false; }
void with_load_lock_lent(FunctionRef<void()> body) { body(); }
void with_load_lock_held(FunctionRef<void()> body) { body(); }
void recover_from_fork() {}

}  // namespace dlgraft::platform
