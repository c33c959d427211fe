#include "inspect/linkage.h"

#include "link/identify.h"

namespace dlgraft::inspect {
namespace {

bool is_marked_as_pie(const link::Source& source, const elf::Segment& dynamic) {
  constexpr uint64_t most_entries = 256;
  std::vector<elf::DynamicEntry> entries(std::min(dynamic.file_size / sizeof(elf::DynamicEntry), most_entries));
  if (!source.read(dynamic.offset, std::as_writable_bytes(std::span(entries)))) return false;
  const auto flags = std::ranges::find(entries, elf::dt_flags_1, &elf::DynamicEntry::d_tag);
  return flags != entries.end() && (flags->d_val & elf::df_1_pie) != 0;
}

}  // namespace

// The system loader has no interpreter either, and can be run, but it is a library.
bool is_static_program(const std::string& path) {
  const auto source = link::Source::open(path);
  if (!source) return false;
  const auto layout = link::read_elf_layout(*source, nullptr, link::Programs::allowed);
  if (!layout || layout->find(elf::pt_interp) != nullptr) return false;
  return source->head().read<elf::Header>(0)->e_type == elf::et_exec ||
         is_marked_as_pie(*source, layout->find_or_empty(elf::pt_dynamic));
}

}  // namespace dlgraft::inspect
