#include "inspect/host_program.h"

#include "inspect/export_table.h"
#include "platform/host_notes.h"

namespace dlgraft::inspect {

Result<HostProgram> HostProgram::read(const link::Source& source) {
  DLGRAFT_TRY_ASSIGN(const link::Format format, link::identify(source));
  if (format != link::Format::elf) return bad_image("a host must be a Linux program");
  HostProgram host;
  DLGRAFT_TRY_ASSIGN(host.program, Module::read(source, nullptr, link::Programs::allowed));

  const elf::Image& image = host.program->object->image;
  host.has_pe_backend = image.find_note(elf::pt_note, DLGRAFT_NOTE_OWNER, DLGRAFT_NOTE_NO_PE_BACKEND).empty();
  DLGRAFT_TRY_ASSIGN(host.stand_ins, read_export_table(*host.program));
  host.system =
      host.stand_ins.empty() ? platform::system_of(image) : platform::system_named_by(host.stand_ins[0]->name());
  const bool has_interpreter = image.layout().find(elf::pt_interp) != nullptr;
  if (has_interpreter && !host.stand_ins.empty()) {
    return bad_image(
        "it was linked with the flags of a static host, but not statically, and so cannot start; add -static");
  }
  host.is_static = !has_interpreter && host.program->is_program();
  return host;
}

}  // namespace dlgraft::inspect
