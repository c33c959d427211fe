#include "win32/debugger/symbol_file.h"

#include <algorithm>

#include "arch/native.h"
#include "elf/format.h"
#include "os/jit_interface.h"
#include "win32/debugger/frame_table.h"

namespace dlgraft::win32::debugger {
namespace {

class SymbolFileWriter {
 public:
  explicit SymbolFileWriter(Address base) : base_(base) {}

  // In order, and before any other section.
  void add_section(const pe::Section& section) {
    const uint64_t access =
        (section.is_writable() ? elf::shf_write : 0) | (section.is_executable() ? elf::shf_execinstr : 0);
    sections_.push_back({add_string(section.name), elf::sht_nobits, elf::shf_alloc | access,
                         (base_ + section.address.value).value, 0, section.size, 0, 0, 1, 0});
  }

  void add_symbol(const pe::NamedAddress& named, uint16_t section, unsigned type, uint64_t size) {
    symbols_.push_back({add_string(named.name), static_cast<uint8_t>(elf::stb_global << 4 | type), 0, section,
                        (base_ + named.address.value).value, size});
  }

  std::vector<std::byte> finish(std::span<const std::byte> debug_frame) {
    add_contents(add_string(".debug_frame"), elf::sht_progbits, debug_frame);
    const auto strings_index = static_cast<uint16_t>(sections_.size() + 1);
    elf::SectionHeader& symbols =
        add_contents(add_string(".symtab"), elf::sht_symtab, std::as_bytes(std::span(symbols_)));
    symbols.sh_link = strings_index;
    symbols.sh_info = 1;
    symbols.sh_entsize = sizeof(elf::Symbol);
    const uint32_t strings_name = add_string(".strtab");
    add_contents(strings_name, elf::sht_strtab, std::as_bytes(std::span(strings_)));

    elf::Header header = elf::header_for(elf::et_exec, arch::native().elf_machine);
    header.e_shoff = put(std::as_bytes(std::span(sections_)));
    header.e_shentsize = sizeof(elf::SectionHeader);
    header.e_shnum = static_cast<uint16_t>(sections_.size());
    header.e_shstrndx = strings_index;
    std::memcpy(file_.data(), &header, sizeof header);
    return std::move(file_);
  }

 private:
  uint32_t add_string(std::string_view text) {
    const auto offset = static_cast<uint32_t>(strings_.size());
    (strings_ += printable(text)) += '\0';
    return offset;
  }

  uint64_t put(std::span<const std::byte> bytes) {
    file_.resize(align_up(file_.size(), 8));
    file_.insert(file_.end(), bytes.begin(), bytes.end());
    return file_.size() - bytes.size();
  }

  elf::SectionHeader& add_contents(uint32_t name, uint32_t type, std::span<const std::byte> bytes) {
    return sections_.emplace_back(elf::SectionHeader{name, type, 0, 0, put(bytes), bytes.size(), 0, 0, 8, 0});
  }

  Address base_;
  std::vector<std::byte> file_ = std::vector<std::byte>(sizeof(elf::Header));
  std::vector<elf::SectionHeader> sections_ = {{}};
  std::vector<elf::Symbol> symbols_ = {{}};
  std::string strings_ = std::string(1, '\0');
};

struct DescribedDll final : windows::Registration {
  explicit DescribedDll(std::vector<std::byte> bytes) : file(std::move(bytes)) {}
  os::JitSymbolFile file;
};

void name_the_rest(std::vector<pe::NamedAddress>& names, std::span<const FunctionExtent> functions,
                   std::string_view dll) {
  const auto by_place = [](const pe::NamedAddress& named) { return std::tie(named.address, named.name); };
  std::ranges::sort(names, {}, by_place);
  const size_t given = names.size();
  for (const FunctionExtent& function : functions) {
    if (!std::ranges::binary_search(std::span(names).first(given), function.start, {}, &pe::NamedAddress::address))
      names.push_back({function.start, concat(dll, "+", Hex{function.start.value})});
  }
  std::ranges::sort(names, {}, by_place);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

}  // namespace

std::unique_ptr<windows::Registration> describe(const windows::ModuleView& module, const pe::Image& image,
                                                std::vector<pe::NamedAddress> names) {
  const pe::Headers& headers = image.headers();
  const FrameTable frames = frame_table_of(module, headers);
  name_the_rest(names, frames.functions, file_name_of(module.path));

  SymbolFileWriter writer(address_of(module.handle()));
  for (const pe::Section& section : headers.sections) writer.add_section(section);
  for (const pe::NamedAddress& named : names) {
    const pe::Section* const section = headers.section_at(named.address);
    if (section == nullptr) continue;
    // With no size, a symbol reaches to the next one.
    const auto function = std::ranges::lower_bound(frames.functions, named.address, {}, &FunctionExtent::start);
    const uint32_t size = function != frames.functions.end() && function->start == named.address ? function->size : 0;
    writer.add_symbol(named, static_cast<uint16_t>(section - headers.sections.data() + 1),
                      section->is_executable() ? elf::stt_func : elf::stt_object, size);
  }
  return std::make_unique<DescribedDll>(writer.finish(frames.debug_frame));
}

}  // namespace dlgraft::win32::debugger
