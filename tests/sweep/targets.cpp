// Reads the running process through dl_iterate_phdr and <elf.h> alone, so that it shares no mistake with the loader.
#include "sweep/targets.h"

#include <dlgraft/dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "arch/native.h"
#include "base/digest.h"
#include "link/interposers.h"
#include "os/file.h"
#include "runtime/tls.h"

extern "C" void* __tls_get_addr(const dlgraft::elf::TlsIndex* index);

namespace dlgraft::test {
namespace {

using arch::RelocationKind;

struct Module {
  std::string path;
  uint64_t bias = 0;
  uint64_t start = UINT64_MAX;
  uint64_t end = 0;
  uint64_t tls_id = 0;
  uint64_t tls_size = 0;
  const Elf64_Dyn* dynamic = nullptr;

  uint64_t tag(int64_t wanted) const {
    for (const Elf64_Dyn* entry = dynamic; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == wanted) return entry->d_un.d_val;
    }
    return 0;
  }

  // glibc has added the bias to some of them.
  template <typename T>
  const T* table(int64_t wanted) const {
    const uint64_t stated = tag(wanted);
    return reinterpret_cast<const T*>(stated >= start && stated < end ? stated : bias + stated);
  }
};

int add_module(dl_phdr_info* info, size_t /*size*/, void* context) {
  // By its file's name alone: an emulator shows one folder under two paths.
  const std::string path = os::real_path(info->dlpi_name).value_or(info->dlpi_name);
  Module module{std::string(file_name_of(path)), info->dlpi_addr};
  module.tls_id = info->dlpi_tls_modid;
  for (const Elf64_Phdr& header : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const uint64_t start = module.bias + header.p_vaddr;
    if (header.p_type == PT_DYNAMIC) module.dynamic = reinterpret_cast<const Elf64_Dyn*>(start);
    if (header.p_type == PT_TLS) module.tls_size = header.p_memsz;
    if (header.p_type != PT_LOAD) continue;
    module.start = std::min(module.start, start);
    module.end = std::max(module.end, start + header.p_memsz);
  }
  static_cast<std::vector<Module>*>(context)->push_back(std::move(module));
  return 0;
}

std::vector<Module> all_modules() {
  std::vector<Module> modules;
  dlgraft_dl_iterate_phdr(add_module, &modules);
  return modules;
}

size_t modules_at_start = 0;

class Reader {
 public:
  Reader(bool is_dlgraft, bool is_verbose) : is_dlgraft_(is_dlgraft), is_verbose_(is_verbose) {}

  void print_all() {
    for (const Module& module : std::span(modules_).subspan(modules_at_start)) {
      digest_ = {};
      count_ = 0;
      read_packed(module);
      read_table(module, DT_RELA, DT_RELASZ);
      read_table(module, DT_JMPREL, DT_PLTRELSZ);
      dprintf(3, "module\t%s\t%zu\t%lx\n", module.path.c_str(), count_, digest_.value());
    }
  }

 private:
  struct Target {
    std::string_view module;
    uint64_t offset = 0;
  };

  uint64_t tls_address(uint64_t id, uint64_t offset) const {
    const elf::TlsIndex index{id, offset};
    return address_of(is_dlgraft_ ? runtime::tls_get_addr(&index) : __tls_get_addr(&index)).value;
  }

  // From the back, since dlgraft's static blocks lie inside the program's.
  Target in_tls(uint64_t address) const {
    for (size_t index = modules_.size(); index-- != 0;) {
      const Module& module = modules_[index];
      if (module.tls_size == 0) continue;
      if (const uint64_t offset = address - tls_address(module.tls_id, 0); offset < module.tls_size)
        return {module.path, offset};
    }
    return {"no TLS block"};
  }

  // An initialiser may have put an address on the heap there. The addend may lead out of the symbol's module.
  Target in_memory(uint64_t address, uint64_t addend) const {
    for (const Module& module : modules_) {
      if (address - addend >= module.start && address - addend <= module.end)
        return {module.path, address - module.bias};
    }
    return address - addend < 4096 ? Target{"a number", address} : Target{"no module"};
  }

  uint64_t descriptor_address(const uint64_t* words) const {
    if (words[0] == address_of(&dlgraft_arch_tlsdesc_dynamic).value) {
      return tls_address((uint64_t{1} << 30) + (words[1] >> 32), words[1] & UINT32_MAX);
    }
    // Both loaders keep an offset there for static TLS; for dynamic TLS glibc keeps a pointer to a TlsIndex.
    if (words[1] + (1U << 24) < 1U << 25) return arch::thread_pointer().value + words[1];
    const auto* index = reinterpret_cast<const elf::TlsIndex*>(words[1]);
    return tls_address(index->module, index->offset);
  }

  Target target_of(const arch::RelocationType& type, const uint64_t* place, uint64_t addend) const {
    switch (type.kind) {
      case RelocationKind::tls_module:
        return *place != 0 ? in_tls(tls_address(*place, 0)) : Target{"a number"};
      case RelocationKind::tls_static:
        return in_tls(arch::thread_pointer().value + *place);
      case RelocationKind::tls_descriptor:
        return in_tls(descriptor_address(place));
      case RelocationKind::tls_offset:
      case RelocationKind::size:
        return {"a number", *place};
      default:
        return in_memory(*place, type.kind == RelocationKind::absolute && type.has_addend ? addend : 0);
    }
  }

  void note(const Module& module, uint64_t place, std::string_view symbol, Target target) {
    ++count_;
    digest_.add(place).add(target.module).add(target.offset);
    if (!is_verbose_) return;
    dprintf(3, "target\t%s+%#lx %s\t%s+%#lx\n", module.path.c_str(), place, std::string(symbol).c_str(),
            std::string(target.module).c_str(), target.offset);
  }

  void read_table(const Module& module, int64_t table, int64_t size) {
    for (const Elf64_Rela& entry : std::span(module.table<Elf64_Rela>(table), module.tag(size) / sizeof(Elf64_Rela))) {
      const arch::RelocationType& type =
          *arch::native().relocation_type(static_cast<uint32_t>(ELF64_R_TYPE(entry.r_info)));
      const Elf64_Sym& symbol = module.table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(entry.r_info)];
      const std::string_view name = module.table<char>(DT_STRTAB) + symbol.st_name;
      if (type.kind == RelocationKind::none || link::is_interposed(name)) continue;
      uint64_t words[2] = {};
      std::memcpy(words, reinterpret_cast<const void*>(module.bias + entry.r_offset), type.width);
      note(module, entry.r_offset, name, target_of(type, words, static_cast<uint64_t>(entry.r_addend)));
    }
  }

  void read_packed(const Module& module) {
    uint64_t next = 0;
    const auto note_word = [&](uint64_t place) {
      note(module, place, "", in_memory(*reinterpret_cast<const uint64_t*>(module.bias + place), 0));
    };
    for (const uint64_t entry : std::span(module.table<uint64_t>(elf::dt_relr), module.tag(elf::dt_relrsz) / 8)) {
      if ((entry & 1) == 0) note_word(entry);
      for (uint64_t bit = 1; (entry & 1) != 0 && bit < 64; ++bit) {
        if ((entry >> bit & 1) != 0) note_word(next + (bit - 1) * 8);
      }
      next = (entry & 1) == 0 ? entry + 8 : next + 63 * 8;
    }
  }

  const std::vector<Module> modules_ = all_modules();
  bool is_dlgraft_;
  bool is_verbose_;
  Digest digest_;
  size_t count_ = 0;
};

}  // namespace

void skip_loaded_modules() { modules_at_start = all_modules().size(); }

void print_relocation_targets(bool is_dlgraft, bool is_verbose) { Reader(is_dlgraft, is_verbose).print_all(); }

}  // namespace dlgraft::test
