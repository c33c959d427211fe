#include "api/preload/early_lookup.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "arch/native.h"
#include "os/process.h"
#include "runtime/image_list.h"

namespace dlgraft::preload {
namespace {

// The symbol table's own lookup by version allocates.
const elf::Symbol* find_version(const elf::SymbolTable& symbols, const elf::SymbolTableBytes& bytes,
                                std::string_view name, std::string_view version) {
  constexpr uint16_t index_mask = 0x7fff;
  for (Bytes rest = bytes.version_definitions; const auto definition = rest.read<Elf64_Verdef>(0);) {
    const auto label = rest.read<Elf64_Verdaux>(definition->vd_aux).value_or(Elf64_Verdaux{});
    if (version == bytes.strings.from(label.vda_name).as_text().data()) {
      const auto indexes = bytes.version_indexes.as_array<uint16_t>();
      const auto all = symbols.all();
      for (size_t at = 0; at < std::min(all.size(), indexes.size()); ++at) {
        if ((indexes[at] & index_mask) == definition->vd_ndx && symbols.name_of(all[at]) == name) return &all[at];
      }
    }
    if (definition->vd_next == 0) break;
    rest = rest.from(definition->vd_next);
  }
  return nullptr;
}

// The system loader has vouched for these tables, so they need no bounds.
std::optional<void*> find_in_module(Address bias, const Elf64_Dyn* dynamic, const elf::SymbolQuery& query,
                                    const char* version) {
  elf::SymbolTableBytes bytes;
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    const Address stated(dynamic->d_un.d_ptr);
    const Bytes table(pointer_to(stated < bias ? bias + stated.value : stated), UINT32_MAX);
    if (dynamic->d_tag == DT_SYMTAB) bytes.symbols = table;
    if (dynamic->d_tag == DT_STRTAB) bytes.strings = table;
    if (dynamic->d_tag == DT_GNU_HASH) bytes.gnu_hash = bytes.gnu_hash_header = table;
    if (dynamic->d_tag == DT_HASH) bytes.sysv_hash = table;
    if (dynamic->d_tag == DT_VERSYM) bytes.version_indexes = table;
    if (dynamic->d_tag == DT_VERDEF) bytes.version_definitions = table;
  }
  const auto symbols = elf::SymbolTable::parse(bytes);
  if (!symbols) return std::nullopt;
  const elf::Symbol* symbol = version != nullptr && !bytes.version_indexes.empty()
                                  ? find_version(*symbols, bytes, query.name, version)
                                  : symbols->find(query);
  if (symbol == nullptr) return std::nullopt;
  if (elf::type_of(*symbol) == STT_TLS || symbol->st_shndx == SHN_ABS) return nullptr;
  const Address address = bias + symbol->st_value;
  return pointer_to(elf::type_of(*symbol) == STT_GNU_IFUNC ? arch::call_ifunc_resolver(address) : address);
}

struct Search {
  elf::SymbolQuery query;
  const char* version;
  Address after;
  std::optional<void*> found = {};
};

int search_module(dl_phdr_info* info, size_t /*size*/, void* context) {
  Search& search = *static_cast<Search*>(context);
  const Address bias(info->dlpi_addr);
  const bool is_searched = search.after == Address();
  const Elf64_Dyn* dynamic = nullptr;
  for (const Elf64_Phdr& header : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const Address start = bias + header.p_vaddr;
    if (header.p_type == PT_DYNAMIC) dynamic = pointer_to<const Elf64_Dyn>(start);
    if (header.p_type == PT_LOAD && start == os::vdso_address()) return 0;
    if (header.p_type == PT_LOAD && !is_searched && search.after - start < header.p_memsz) search.after = {};
  }
  if (is_searched && dynamic != nullptr) search.found = find_in_module(bias, dynamic, search.query, search.version);
  return search.found.has_value();
}

}  // namespace

void* find_in_libc(const char* name) {
  // A string of libc's own, where the address of a function could be the program's PLT entry.
  dl_find_object libc{};
  _dl_find_object(const_cast<char*>(gnu_get_libc_version()), &libc);
  const link_map& map = *libc.dlfo_link_map;
  return find_in_module(Address(map.l_addr), map.l_ld, elf::SymbolQuery(name), nullptr).value_or(nullptr);
}

int system_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
  static constinit std::atomic<decltype(&dl_iterate_phdr)> function{nullptr};
  if (function.load(std::memory_order_relaxed) == nullptr) {
    function = reinterpret_cast<decltype(&dl_iterate_phdr)>(find_in_libc("dl_iterate_phdr"));
  }
  return function.load(std::memory_order_relaxed)(visit, context);
}

std::optional<void*> find_early(const char* name, const char* version, Address after) {
  Search search{elf::SymbolQuery(name), version, after};
  system_iterate_phdr(search_module, &search);
  return search.found;
}

}  // namespace dlgraft::preload

// The link redirects dlgraft's own calls here, since the plain name is the one that this library exports.
extern "C" int __wrap_dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
  return dlgraft::preload::system_iterate_phdr(visit, context);
}
