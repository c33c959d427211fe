#include "api/preload/early_lookup.h"

#include <utility>

#include "arch/native.h"
#include "elf/image.h"
#include "platform/platform.h"

namespace dlgraft::preload {
namespace {

struct ParsedModule {
  elf::Image image;
  arch::Bias bias;
};

// Parsing a module takes several times as long as a lookup, so they are kept until the system loader's list changes.
struct ParsedModules : arena::Allocated {
  platform::ModuleCounts counts;
  arena::Vector<ParsedModule> all;
};
constinit ParsedModules* parsed_modules = nullptr;  // used only within platform::with_modules_held()

Result<elf::Image> parse(const platform::HostModule& module) {
  DLGRAFT_TRY_ASSIGN(elf::Layout layout, elf::Layout::parse_running(arch::native(), module.headers));
  return elf::Image::parse_running(std::move(layout), module.bias);
}

Result<void> parse_modules(platform::ModuleCounts counts) {
  auto modules = std::make_unique<ParsedModules>(ParsedModules{{}, counts, {}});
  DLGRAFT_TRY(platform::for_each_module([&](const platform::HostModule& module) -> Result<bool> {
    if (auto image = parse(module)) modules->all.push_back({std::move(*image), module.bias});
    return false;
  }));
  delete std::exchange(parsed_modules, modules.release());
  return {};
}

std::optional<void*> find_in(const elf::Image& image, arch::Bias bias, const elf::SymbolQuery& query) {
  const elf::Symbol* symbol = image.symbols().find(query);
  if (symbol == nullptr) return std::nullopt;
  if (elf::type_of(*symbol) == elf::stt_tls || symbol->st_shndx == elf::shn_abs) return nullptr;
  const Address address = bias + LinkAddress(symbol->st_value);
  return pointer_to(elf::type_of(*symbol) == elf::stt_gnu_ifunc ? arch::call_ifunc_resolver(address) : address);
}

}  // namespace

void* find_in_libc(const char* name) {
  const platform::HostModule libc = platform::libc_module();
  const auto image = parse(libc);
  return image ? find_in(*image, libc.bias, elf::SymbolQuery(name)).value_or(nullptr) : nullptr;
}

std::optional<void*> find_early(const char* name, const char* version, Address after) {
  const elf::NameQuery query(name, version);
  std::optional<void*> found;
  const auto walked = platform::with_modules_held([&](platform::ModuleCounts counts) -> Result<void> {
    if (parsed_modules == nullptr || parsed_modules->counts != counts) DLGRAFT_TRY(parse_modules(counts));
    bool is_past = after == Address();
    for (const auto& [image, bias] : parsed_modules->all) {
      if (is_past && (found = find_in(image, bias, *query))) break;
      is_past = is_past || image.layout().segment_holding(after - bias, 1) != nullptr;
    }
    return {};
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
