#include "win32/seh/live_memory.h"

#include "pe/format.h"
#include "win32/os/faults.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {

std::optional<ModuleView> module_at(uint64_t address) {
  return has_loader() ? loader().module_at(Address(address)) : std::nullopt;
}

bool are_on_thread_stack(uint64_t one, uint64_t other) {
  const Teb& teb = current_teb();
  const uint64_t low = address_of(teb.stack_limit).value;
  const uint64_t size = address_of(teb.stack_base).value - low;
  return low != 0 && one - low < size && other - low < size;
}

LiveMemory LiveMemory::with_stack() {
  const Address here = address_of(__builtin_frame_address(0));
  if (!are_on_thread_stack(here.value, here.value)) return LiveMemory();
  return LiveMemory(Bytes(pointer_to(here), address_of(current_teb().stack_base) - here));
}

LiveMemory LiveMemory::with_module_at(uint64_t address) {
  const auto module = module_at(address);
  return LiveMemory(module ? module->image : Bytes());
}

bool LiveMemory::is_readable(uint64_t address, size_t size) const {
  constexpr uint64_t smallest_page = 4096;
  if (fits(address - address_of(known_.data()).value, size, known_.size())) return true;
  if (!fits(address, size, UINT64_MAX - smallest_page)) return false;
  for (uint64_t at = address; at < address + size; at = align_down(at, smallest_page) + smallest_page) {
    if (at / smallest_page != readable_page_ && !os::is_readable(Address(at))) return false;
    readable_page_ = at / smallest_page;
  }
  return true;
}

bool LiveMemory::copy(uint64_t address, void* out, size_t size) const {
  if (size == 0) return true;
  if (!is_readable(address, size)) return false;
  std::memcpy(out, pointer_to(Address(address)), size);
  return true;
}

ImageMemory::ImageMemory(uint64_t base, const std::optional<ModuleView>& module) : base_(base) {
  if (module && address_of(module->image.data()).value == base) module_ = module->image;
}

bool ImageMemory::copy(uint64_t rva, void* out, size_t size) const {
  return module_.empty() ? anywhere_.copy(base_ + rva, out, size) : arch::BytesAt(module_).copy(rva, out, size);
}

std::optional<Address> ImageMemory::code_at(uint32_t rva) const {
  if (module_.empty()) return Address(base_ + rva);
  const uint64_t file_header = uint64_t{module_.read<uint32_t>(pe::pe_offset_field).value_or(0)} + 4;
  const auto header = module_.read<pe::FileHeader>(file_header);
  if (!header || rva >= module_.size()) return std::nullopt;
  const uint64_t sections = file_header + sizeof(pe::FileHeader) + header->optional_header_size;
  for (uint64_t i = 0; i < header->section_count; ++i) {
    const auto section = module_.read<pe::SectionHeader>(sections + i * sizeof(pe::SectionHeader));
    if (!section || (section->characteristics & pe::SectionHeader::execute) == 0) continue;
    if (rva - section->address < std::max(section->virtual_size, section->file_size)) return Address(base_ + rva);
  }
  return std::nullopt;
}

}  // namespace dlgraft::win32::seh
