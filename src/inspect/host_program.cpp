#include "inspect/host_program.h"

#include "inspect/export_table.h"
#include "platform/host_notes.h"

namespace dlgraft::inspect {
namespace {

// A program linked with -static has no dynamic section, which a library's reader would refuse.
Result<std::unique_ptr<Module>> read_without_dynamic_section(const link::Source& source, const elf::Layout& layout,
                                                             const platform::SystemProfile& system) {
  const LinkAddress first_page = align_down(layout.start(), os::page_size());
  DLGRAFT_TRY_ASSIGN(os::Mapping memory, os::Mapping::anonymous(layout.end() - first_page, os::read_write));
  DLGRAFT_TRY(link::copy_segments(source, layout, memory.data() + (layout.start() - first_page)));
  elf::Image image;
  DLGRAFT_TRY(image.parse_running(layout.headers(), layout.architecture(),
                                  arch::bias_between(first_page, address_of(memory.data()))));
  image.copy_headers();
  auto module = Module::from_image(source.name(), {std::move(memory), std::move(image)}, system);
  DLGRAFT_TRY_ASSIGN(module->file, map_whole(source));
  return module;
}

}  // namespace

Result<HostProgram> HostProgram::read(const link::Source& source, const platform::SystemProfile& system) {
  DLGRAFT_TRY_ASSIGN(const link::Format format, link::identify(source));
  if (format != link::Format::elf) return bad_image("a host must be a Linux program");
  DLGRAFT_TRY_ASSIGN(const elf::Layout layout, link::read_elf_layout(source, nullptr, link::Programs::allowed));
  const bool has_interpreter = layout.find(elf::pt_interp) != nullptr;
  HostProgram host;
  DLGRAFT_TRY_ASSIGN(host.program, has_interpreter || layout.find(elf::pt_dynamic) != nullptr
                                       ? Module::read(source, nullptr, link::Programs::allowed, system)
                                       : read_without_dynamic_section(source, layout, system));

  const elf::Image& image = host.program->object->image;
  host.has_pe_backend = image.find_note(elf::pt_note, DLGRAFT_NOTE_OWNER, DLGRAFT_NOTE_NO_PE_BACKEND).empty();
  DLGRAFT_TRY_ASSIGN(host.stand_ins, read_export_table(*host.program, system));
  host.is_static = !host.stand_ins.empty() || (!has_interpreter && host.program->is_program());
  return host;
}

}  // namespace dlgraft::inspect
