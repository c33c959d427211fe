#include "inspect/export_table.h"

#include <unordered_map>

#include "platform/host_notes.h"

namespace dlgraft::inspect {
namespace {

using platform::StandIn;
using platform::StaticExports;

constexpr size_t most_stand_ins = 64;

Error damaged(std::string_view part) { return bad_image(part, " is damaged, or lies outside the program"); }

// In a running program each stand-in is an image by itself, with absolute symbols. Here each becomes a second view of
// the program's segments, with the stand-in's dynamic section. Its symbols then move with the program's bias, and an
// IFUNC's resolver lies in its code.
class ExportTableReader {
 public:
  explicit ExportTableReader(Module& program) : program_(program), image_(program.object->image) {}

  Result<std::vector<std::unique_ptr<Module>>> read(Bytes note) {
    const auto distance = note.read<int32_t>(0);
    if (!distance) return damaged("its note");
    note_relocations(image_.dynamic().relocations);
    note_relocations(image_.dynamic().plt_relocations);
    const LinkAddress exports = place_of(note.data()) + static_cast<uint64_t>(int64_t{*distance});
    DLGRAFT_TRY_ASSIGN(const LinkAddress ifuncs, pointer_at(exports + offsetof(StaticExports, ifuncs)));
    DLGRAFT_TRY_ASSIGN(const LinkAddress ifuncs_end, pointer_at(exports + offsetof(StaticExports, ifuncs_end)));
    const auto relocations = image_.bytes_from(ifuncs).array<elf::Rela>(0, (ifuncs_end - ifuncs) / sizeof(elf::Rela));
    if (!relocations) return damaged("the list of IFUNCs");
    note_relocations(*relocations);

    std::vector<std::unique_ptr<Module>> modules;
    DLGRAFT_TRY_ASSIGN(LinkAddress entry, pointer_at(exports + offsetof(StaticExports, libraries)));
    for (;; entry = entry + sizeof(StandIn)) {
      DLGRAFT_TRY_ASSIGN(const LinkAddress name, pointer_at(entry + offsetof(StandIn, soname)));
      if (name == LinkAddress()) return modules;
      if (modules.size() == most_stand_ins) {
        return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has more libraries than the limit of ", most_stand_ins);
      }
      const auto soname = image_.bytes_from(name).c_string(0);
      if (!soname) return damaged("a library's name");
      DLGRAFT_TRY_ASSIGN(const LinkAddress start, pointer_at(entry + offsetof(StandIn, headers)));
      DLGRAFT_TRY_ASSIGN(elf::Image image, about(*soname, read_stand_in(start)));
      modules.push_back(Module::from_image(*soname, {{}, std::move(image)}, *program_.object->system));
      modules.back()->is_stand_in = true;
    }
  }

 private:
  // What the program's start-up code would write, at a bias of zero.
  struct Write {
    LinkAddress target;
    bool is_resolver;
  };

  LinkAddress place_of(const void* memory) const {
    const LinkAddress start = image_.layout().start();
    return start + (address_of(memory) - address_of(image_.memory_at(start)));
  }

  // All of the program's memory is a private copy.
  template <typename T>
  static T& writable(const T& in_memory) {
    return const_cast<T&>(in_memory);
  }

  // Packed relocations only add the bias, so their places are right as they are.
  void note_relocations(std::span<const elf::Rela> entries) {
    for (const elf::Rela& entry : entries) {
      const arch::RelocationType* const type = image_.architecture().relocation_type(elf::r_type(entry.r_info));
      const bool is_resolver = type != nullptr && type->kind == arch::RelocationKind::irelative;
      if (!is_resolver && type != &image_.architecture().relative_type()) continue;
      writes_[entry.r_offset] = {LinkAddress(static_cast<uint64_t>(entry.r_addend)), is_resolver};
    }
  }

  Result<LinkAddress> pointer_at(LinkAddress place) const {
    const auto stated = image_.bytes_from(place).read<uint64_t>(0);
    if (!stated) return damaged("the list of libraries");
    const auto write = writes_.find(place.value);
    return write != writes_.end() ? write->second.target : LinkAddress(*stated);
  }

  Result<elf::Image> read_stand_in(LinkAddress start) const {
    const auto own = image_.bytes_from(start).array<elf::ProgramHeader>(0, StandIn::header_count);
    if (!own) return damaged("its image");
    const auto found = std::ranges::find(*own, elf::pt_dynamic, &elf::ProgramHeader::p_type);
    if (found == own->end()) return damaged("its dynamic section");
    arena::Vector<elf::ProgramHeader> headers{*found};
    headers.front().p_vaddr += start.value;
    rebase_tables(LinkAddress(headers.front().p_vaddr), start);
    for (const elf::ProgramHeader& header : image_.layout().headers()) {
      if (header.p_type == elf::pt_load) headers.push_back(header);
    }
    DLGRAFT_TRY_ASSIGN(elf::Layout layout,
                       elf::Layout::parse(image_.architecture(), std::move(headers), program_.file.bytes().size()));
    elf::Image image;
    DLGRAFT_TRY(link::read_elf_image(image, std::move(layout), image_.memory_at(image_.layout().start())));
    for (const elf::Symbol& symbol : image.symbols().all()) {
      if (symbol.st_shndx == elf::shn_abs) make_relative(writable(symbol));
    }
    return image;
  }

  void rebase_tables(LinkAddress dynamic_section, LinkAddress start) const {
    constexpr int64_t tables[] = {elf::dt_strtab, elf::dt_symtab, elf::dt_gnu_hash, elf::dt_versym, elf::dt_verdef};
    for (const elf::DynamicEntry& entry : image_.bytes_from(dynamic_section).as_array<elf::DynamicEntry>()) {
      if (entry.d_tag == elf::dt_null) break;
      if (std::ranges::count(tables, entry.d_tag) != 0) writable(entry).d_val += start.value;
    }
  }

  void make_relative(elf::Symbol& symbol) const {
    constexpr uint16_t some_section = 1;
    if (const auto write = writes_.find(place_of(&symbol.st_value).value); write != writes_.end()) {
      symbol.st_value = write->second.target.value;
      if (write->second.is_resolver)
        symbol.st_info = static_cast<uint8_t>(elf::binding_of(symbol) << 4 | elf::stt_gnu_ifunc);
    }
    if (symbol.st_value != 0) symbol.st_shndx = some_section;
  }

  const Module& program_;
  const elf::Image& image_;
  std::unordered_map<uint64_t, Write> writes_;  // by place
};

}  // namespace

Result<std::vector<std::unique_ptr<Module>>> read_export_table(Module& program) {
  const Bytes note = program.object->image.find_note(elf::pt_note, DLGRAFT_NOTE_OWNER, DLGRAFT_NOTE_STATIC_EXPORTS);
  if (note.empty()) return std::vector<std::unique_ptr<Module>>();
  return about("its export table", ExportTableReader(program).read(note));
}

}  // namespace dlgraft::inspect
