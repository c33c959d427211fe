#include "api/preload/early_lookup.h"

#include "arch/native.h"
#include "elf/image.h"
#include "platform/platform.h"

namespace dlgraft::preload {
namespace {

std::optional<void*> find_in_module(const platform::HostModule& module, const elf::SymbolQuery& query) {
  auto layout = elf::Layout::parse_running(arch::native(), module.headers);
  const auto image = layout ? elf::Image::parse_running(std::move(*layout), module.bias) : layout.take_error();
  const elf::Symbol* symbol = image ? image->symbols().find(query) : nullptr;
  if (symbol == nullptr) return std::nullopt;
  if (elf::type_of(*symbol) == elf::stt_tls || symbol->st_shndx == elf::shn_abs) return nullptr;
  const Address address = module.bias + LinkAddress(symbol->st_value);
  return pointer_to(elf::type_of(*symbol) == elf::stt_gnu_ifunc ? arch::call_ifunc_resolver(address) : address);
}

bool holds(const platform::HostModule& module, Address address) {
  return std::ranges::any_of(module.headers, [&](const elf::ProgramHeader& header) {
    return header.p_type == elf::pt_load && (address - module.bias).value - header.p_vaddr < header.p_memsz;
  });
}

}  // namespace

void* find_in_libc(const char* name) {
  return find_in_module(platform::libc_module(), elf::SymbolQuery(name)).value_or(nullptr);
}

std::optional<void*> find_early(const char* name, const char* version, Address after) {
  const elf::NameQuery query(name, version);
  std::optional<void*> found;
  bool is_past = after == Address();
  const auto walked = platform::for_each_module([&](const platform::HostModule& module) -> Result<bool> {
    if (is_past) found = find_in_module(module, *query);
    is_past = is_past || holds(module, after);
    return found.has_value();
  });
  return walked ? found : std::nullopt;
}

}  // namespace dlgraft::preload

// The link redirects dlgraft's own calls here, since the plain name is the one that this library exports.
extern "C" int __wrap_dl_iterate_phdr(dlgraft::elf::PhdrVisitor* visit, void* context) {
  static constinit std::atomic<dlgraft::elf::IteratePhdr*> libcs{nullptr};
  if (libcs.load(std::memory_order_relaxed) == nullptr) {
    libcs = reinterpret_cast<dlgraft::elf::IteratePhdr*>(dlgraft::preload::find_in_libc("dl_iterate_phdr"));
  }
  return libcs.load(std::memory_order_relaxed)(visit, context);
}
