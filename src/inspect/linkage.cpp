#include "inspect/linkage.h"

#include "link/identify.h"
#include "platform/platform.h"

namespace dlgraft::inspect {
namespace {

bool is_marked_as_pie(const link::Source& source, const elf::Segment& dynamic) {
  constexpr uint64_t most_entries = 256;
  std::vector<elf::DynamicEntry> entries(std::min(dynamic.file_size / sizeof(elf::DynamicEntry), most_entries));
  if (!source.read(dynamic.offset, std::as_writable_bytes(std::span(entries)))) return false;
  const auto flags = std::ranges::find(entries, elf::dt_flags_1, &elf::DynamicEntry::d_tag);
  return flags != entries.end() && (flags->d_val & elf::df_1_pie) != 0;
}

std::string read_interpreter(const link::Source& source, const elf::Segment& segment) {
  constexpr uint64_t longest_path = 4096;
  std::string path(std::min(segment.file_size, longest_path), '\0');
  return source.read(segment.offset, std::as_writable_bytes(std::span(path))) ? path.c_str() : "";
}

}  // namespace

std::string obstacle_to_preloading(const std::string& path) {
  const auto source = link::Source::open(path);
  if (!source) return {};
  const auto layout = link::read_elf_layout(*source, nullptr, link::Programs::allowed);
  if (!layout) return {};
  const elf::Segment* const interpreter = layout->find(elf::pt_interp);
  if (interpreter == nullptr && (source->head().read<elf::Header>(0)->e_type == elf::et_exec ||
                                 is_marked_as_pie(*source, layout->find_or_empty(elf::pt_dynamic)))) {
    return "statically linked";
  }
  // The system loader has no interpreter either, and can be run.
  const std::string loader = interpreter != nullptr ? read_interpreter(*source, *interpreter) : path;
  const platform::SystemProfile* const system = platform::system_named_by(file_name_of(loader));
  return system != nullptr && system != &platform::native_profile() ? concat("built for ", system->name) : "";
}

}  // namespace dlgraft::inspect
