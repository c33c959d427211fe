#include <bit>

#include "elf/hash.h"
#include "elf/limits.h"
#include "objects/steps.h"
#include "platform/system_profile.h"

namespace dlgraft::objects {
namespace {

using arch::RelocationKind;

// The objects' references bind to their own definitions, as -fPIE code takes for granted. A unique symbol is to be one
// in all libraries, which it can be if the objects reach it only through the loader.
bool is_bound_by_loader(const Symbol& symbol) {
  return symbol.is_import() ||
         (symbol.binding == elf::stb_gnu_unique && symbol.dynamic_index != 0 && !symbol.is_reached_directly);
}

class RelocationList {
 public:
  explicit RelocationList(const Link& link) : link_(link) {}

  void add_address(LinkAddress place, const Symbol& symbol, int64_t addend, uint32_t type) {
    if (is_bound_by_loader(symbol)) {
      others_.push_back({place.value, elf::r_info(symbol.dynamic_index, type), addend});
    } else if (symbol.is_in_image()) {
      relative_.push_back(
          {place.value, number_of(RelocationKind::relative), plus(link_.address_of(symbol).value, addend)});
    }
  }

  void add(const Slot& slot) {
    const LinkAddress place = link_.address_of(slot);
    switch (slot.kind) {
      case arch::Operand::callee:
        if (!slot.symbol->is_ifunc()) return add_address(place, *slot.symbol, 0, number_of(RelocationKind::jump_slot));
        others_.push_back({place.value, number_of(RelocationKind::irelative), plus(slot.symbol->address().value, 0)});
        return;
      case arch::Operand::tls_static_slot:
        return add_tls(place, RelocationKind::tls_static, slot);
      case arch::Operand::tls_descriptor_slot:
        return add_tls(place, RelocationKind::tls_descriptor, slot);
      case arch::Operand::tls_index_slot:
        add_tls(place + sizeof(uint64_t), RelocationKind::tls_offset, slot);
        [[fallthrough]];
      case arch::Operand::tls_module_slot:
        return add_tls(place, RelocationKind::tls_module, slot);
      default:
        return add_address(place, *slot.symbol, slot.addend, link_.architecture->got_relocation);
    }
  }

  uint32_t number_of(RelocationKind kind) const { return link_.architecture->relocation_type_for(kind).number; }

  // The loader has a faster loop for relative ones that come first.
  arena::Vector<elf::Rela> take() {
    for (const elf::Rela& entry : others_) relative_.push_back(entry);
    return std::move(relative_);
  }

 private:
  static int64_t plus(uint64_t value, int64_t addend) {
    return static_cast<int64_t>(value + static_cast<uint64_t>(addend));
  }

  // The null symbol is the start of the image's own block.
  void add_tls(LinkAddress place, RelocationKind kind, const Slot& slot) {
    const bool is_named = slot.symbol != nullptr && is_bound_by_loader(*slot.symbol);
    const int64_t addend = kind == RelocationKind::tls_module ? 0
                           : is_named                         ? slot.addend
                                                              : plus(link_.tls_offset_of(*slot.symbol), slot.addend);
    others_.push_back({place.value, elf::r_info(is_named ? slot.symbol->dynamic_index : 0, number_of(kind)), addend});
  }

  const Link& link_;
  arena::Vector<elf::Rela> relative_;
  arena::Vector<elf::Rela> others_;
};

}  // namespace

elf::Symbol table_entry(const Link& link, const Symbol& symbol, uint32_t name) {
  const bool is_stub = symbol.is_ifunc() && symbol.stub != no_index;
  elf::Symbol entry{name, static_cast<uint8_t>(unsigned{symbol.binding} << 4 | (is_stub ? elf::stt_func : symbol.type)),
                    0,    elf::shn_undef,
                    0,    0};
  if (symbol.is_import()) return entry;
  entry.st_other = symbol.other;
  entry.st_size = is_stub ? link.code->stub_size : symbol.size;
  if (symbol.kind == Symbol::Kind::absolute) {
    entry.st_shndx = elf::shn_abs;
    entry.st_value = symbol.value;
  } else {
    entry.st_shndx = static_cast<uint16_t>((is_stub ? link.made(Part::stubs) : *symbol.section).output);
    entry.st_value = symbol.type == elf::stt_tls ? link.tls_offset_of(symbol) : link.address_of(symbol).value;
  }
  return entry;
}

DynamicTables::DynamicTables(Link& link) : link_(link), strings_(1, '\0'), symbol_names_(1) {
  const auto export_count = static_cast<uint32_t>(link.exports.size());
  hash_header_ = {.bucket_count = export_count / 2 + 1,
                  .first_hashed = static_cast<uint32_t>(1 + link.imports.size()),
                  .filter_words = std::bit_ceil(export_count / 4 + 1),
                  .filter_shift = 26};
  // A bucket's symbols must lie in a row.
  SortKeys keys;
  for (const Symbol* symbol : link.exports)
    keys.emplace_back(elf::gnu_hash(symbol->name) % hash_header_.bucket_count, keys.size());
  sort(keys);
  const arena::Vector<Symbol*> unsorted = link.exports;
  for (size_t at = 0; at < keys.size(); ++at) link.exports[at] = unsorted[keys[at].second];

  for (const arena::Vector<Symbol*>* symbols : {&link.imports, &link.exports}) {
    for (Symbol* symbol : *symbols) {
      symbol->dynamic_index = static_cast<Index>(symbol_names_.size());
      symbol_names_.push_back(add_string(symbol->name.substr(0, symbol->name.find('@'))));
    }
  }
  for (const std::string_view name : needed_libraries(link)) library_names_.push_back(add_string(name));
  add_versions();

  const arena::Vector<elf::Rela> all = relocations();
  const auto set_size = [&](Part part, uint64_t size) {
    link.made(part).size = size;
    link.made(part).alignment = sizeof(uint64_t);
  };
  set_size(Part::gnu_hash, sizeof hash_header_ + hash_header_.filter_words * sizeof(uint64_t) +
                               (uint64_t{hash_header_.bucket_count} + export_count) * sizeof(uint32_t));
  set_size(Part::dynsym, symbol_names_.size() * sizeof(elf::Symbol));
  set_size(Part::dynstr, strings_.size());
  set_size(Part::versym, version_indexes_.size() * sizeof(uint16_t));
  set_size(Part::verneed, versions_.empty() ? 0 : sizeof(elf::Verneed) + versions_.size() * sizeof(elf::Vernaux));
  set_size(Part::rela, all.size() * sizeof(elf::Rela));
  set_size(Part::dynamic, (library_names_.size() + most_other_entries) * sizeof(elf::DynamicEntry));
}

uint32_t DynamicTables::add_string(std::string_view text) {
  const auto offset = static_cast<uint32_t>(strings_.size());
  strings_.append(text).push_back('\0');
  return offset;
}

// For imports that .symver has tied to a version. An object does not say whose that is, so each is listed as a weak
// need of libc's: the version then chooses among definitions, and no library is required to have it.
void DynamicTables::add_versions() {
  arena::Map<Name, Index> known;
  for (const Symbol* symbol : link_.imports) {
    const size_t mark = symbol->name.find('@');
    if (mark == std::string_view::npos || versions_.size() + 2 > elf::max_versions) continue;
    const std::string_view name = symbol->name.substr(mark + 1);
    Index& index = known[Name(name)];
    if (index == 0) {
      index = static_cast<Index>(elf::ver_ndx_global + 1 + versions_.size());
      versions_.push_back({elf::sysv_hash(name), elf::ver_flg_weak, static_cast<uint16_t>(index), add_string(name),
                           sizeof(elf::Vernaux)});
    }
    version_indexes_.resize(symbol_names_.size(), elf::ver_ndx_global);
    version_indexes_[symbol->dynamic_index] = static_cast<uint16_t>(index);
  }
  if (versions_.empty()) return;
  versions_.back().vna_next = 0;
  libc_name_ = add_string(link_.options.system->libc);
}

arena::Vector<elf::Rela> DynamicTables::relocations() const {
  RelocationList list(link_);
  const uint32_t whole_address = list.number_of(RelocationKind::absolute);
  for (const Relocation& relocation : link_.relocations) {
    if (relocation.timing == Relocation::Timing::loader)
      list.add_address(relocation.place(), *relocation.symbol, relocation.addend, whole_address);
  }
  for (const Slot& slot : link_.slots) list.add(slot);
  return list.take();
}

void DynamicTables::write_dynamic_section(std::span<const elf::Rela> all) const {
  std::byte* next = link_.contents_of(link_.made(Part::dynamic));
  const auto add = [&](int64_t tag, uint64_t value) { next = put(next, elf::DynamicEntry{tag, value}); };
  const auto add_table = [&](Part part, int64_t tag, int64_t size_tag) {
    const Output& output = link_.outputs[link_.made(part).output];
    if (output.size != 0) add(tag, output.address.value);
    if (output.size != 0 && size_tag != elf::dt_null) add(size_tag, output.size);
  };
  for (const uint32_t name : library_names_) add(elf::dt_needed, name);
  add_table(Part::gnu_hash, elf::dt_gnu_hash, elf::dt_null);
  add_table(Part::dynsym, elf::dt_symtab, elf::dt_null);
  add_table(Part::dynstr, elf::dt_strtab, elf::dt_strsz);
  add_table(Part::versym, elf::dt_versym, elf::dt_null);
  add_table(Part::verneed, elf::dt_verneed, elf::dt_null);
  add_table(Part::rela, elf::dt_rela, elf::dt_relasz);
  add_table(Part::init, elf::dt_init, elf::dt_null);
  add_table(Part::fini, elf::dt_fini, elf::dt_null);
  add_table(Part::init_array, elf::dt_init_array, elf::dt_init_arraysz);
  add_table(Part::fini_array, elf::dt_fini_array, elf::dt_fini_arraysz);
  add(elf::dt_syment, sizeof(elf::Symbol));
  add(elf::dt_relaent, sizeof(elf::Rela));
  add(elf::dt_relacount,
      static_cast<uint64_t>(std::ranges::count(all, link_.architecture->relative_type().number, &elf::Rela::r_info)));
  add(elf::dt_flags, elf::df_bind_now);
  if (!versions_.empty()) add(elf::dt_verneednum, 1);
}

void DynamicTables::write_hash_table() const {
  std::byte* const start = put(link_.contents_of(link_.made(Part::gnu_hash)), hash_header_);
  auto* const filter = reinterpret_cast<uint64_t*>(start);
  auto* const buckets = reinterpret_cast<uint32_t*>(filter + hash_header_.filter_words);
  uint32_t* const chains = buckets + hash_header_.bucket_count;
  for (size_t at = 0; at < link_.exports.size(); ++at) {
    const uint32_t hash = elf::gnu_hash(link_.exports[at]->name);
    filter[hash / 64 % hash_header_.filter_words] |=
        uint64_t{1} << hash % 64 | uint64_t{1} << (hash >> hash_header_.filter_shift) % 64;
    // The lowest bit ends a chain.
    chains[at] = hash | 1;
    if (uint32_t& first = buckets[hash % hash_header_.bucket_count]; first == 0) {
      first = link_.exports[at]->dynamic_index;
    } else if (at != 0) {
      chains[at - 1] &= ~1U;
    }
  }
}

void DynamicTables::write() const {
  const auto start_of = [&](Part part) { return link_.contents_of(link_.made(part)); };
  for (const arena::Vector<Symbol*>* symbols : {&link_.imports, &link_.exports}) {
    for (const Symbol* symbol : *symbols) {
      put(start_of(Part::dynsym) + symbol->dynamic_index * sizeof(elf::Symbol),
          table_entry(link_, *symbol, symbol_names_[symbol->dynamic_index]));
    }
  }
  put_all(start_of(Part::dynstr), strings_);
  if (!versions_.empty()) {
    put_all(start_of(Part::versym), version_indexes_);
    const elf::Verneed need{elf::ver_need_current, static_cast<uint16_t>(versions_.size()), libc_name_,
                            sizeof(elf::Verneed), 0};
    put_all(put(start_of(Part::verneed), need), versions_);
  }
  // An absolute symbol's slot needs no loader.
  for (const Slot& slot : link_.slots) {
    if (slot.symbol != nullptr && slot.symbol->kind == Symbol::Kind::absolute)
      put(start_of(Part::got) + slot.offset, slot.symbol->value + static_cast<uint64_t>(slot.addend));
  }
  const arena::Vector<elf::Rela> all = relocations();
  put_all(start_of(Part::rela), all);
  write_hash_table();
  write_dynamic_section(all);
}

}  // namespace dlgraft::objects
