#include "inspect/module.h"

#include "objects/link.h"
#include "pe/names.h"

namespace dlgraft::inspect {

Result<std::unique_ptr<Module>> Module::read_elf(const link::Source& source, const arch::Architecture* wanted,
                                                 link::Programs programs, const platform::SystemProfile& system) {
  DLGRAFT_TRY_ASSIGN(link::DetachedImage detached, link::DetachedImage::read(source, wanted, programs));
  return from_image(source.name(), std::move(detached), system);
}

std::unique_ptr<Module> Module::from_image(std::string_view path, link::DetachedImage detached,
                                           const platform::SystemProfile& system) {
  std::unique_ptr<Module> module(new Module(link::Format::elf, path, detached.image.dynamic().soname));
  module->architecture = &detached.image.architecture();
  module->memory = std::move(detached.memory);
  module->object_ = &module->object.emplace(*module, std::move(detached.image), arch::Bias{}, system);
  return module;
}

Result<std::unique_ptr<Module>> Module::read_dll(const link::Source& source, const arch::Architecture* wanted) {
  DLGRAFT_TRY_ASSIGN(pe::Headers headers, link::read_pe_headers(source, wanted));
  std::unique_ptr<Module> module(new Module(link::Format::pe, source.name(), {}));
  module->architecture = arch::for_pe_machine(static_cast<uint16_t>(headers.machine));
  DLGRAFT_TRY_ASSIGN(module->memory, os::Mapping::anonymous(headers.image_size, os::read_write));
  DLGRAFT_TRY(link::copy_sections(source, headers, module->memory.data()));
  module->dll_ = &module->dll.emplace(std::move(headers), module->memory.data());
  DLGRAFT_TRY(module->dll->read_exports_and_imports());
  return module;
}

Result<std::unique_ptr<Module>> Module::read(const link::Source& source, const arch::Architecture* wanted,
                                             link::Programs programs, const platform::SystemProfile& system) {
  DLGRAFT_TRY(source.verify());
  DLGRAFT_TRY_ASSIGN(const link::Format format, link::identify(source));
  DLGRAFT_TRY_ASSIGN(
      auto module, format == link::Format::elf ? read_elf(source, wanted, programs, system) : read_dll(source, wanted));
  DLGRAFT_TRY(module->keep_file(source));
  return module;
}

Result<std::unique_ptr<Module>> Module::from_objects(const link::Source& source, std::unique_ptr<objects::Link> inputs,
                                                     const objects::LinkOptions& options) {
  DLGRAFT_TRY(objects::make_image(*inputs, options));
  DLGRAFT_TRY_ASSIGN(auto module, read_elf(link::Source::from_memory(inputs->image_bytes(), source.name()), nullptr,
                                           link::Programs::refused, *options.system));
  module->object->is_from_object_files = true;
  module->object_link = std::move(inputs);
  DLGRAFT_TRY(module->keep_file(source));
  return module;
}

Result<void> Module::keep_file(const link::Source& source) {
  file_key = source.key();
  file_size = source.size();
  DLGRAFT_TRY_ASSIGN(file, link::map_whole(source));
  return {};
}

bool Module::has_fixed_address() const {
  if (dll) return !dll->image.headers().is_relocatable;
  const auto header = file.bytes().read<elf::Header>(0);
  return !object_link && header && header->e_type == elf::et_exec;
}

bool Module::is_program() const {
  return dll ? !dll->image.headers().is_dll
             : has_fixed_address() || (object->image.dynamic().flags_1 & elf::df_1_pie) != 0;
}

const Need* Module::need_for(std::string_view library) const {
  for (const Need& need : needs) {
    if (dll ? pe::same_name(need.name, library) : need.name == library) return &need;
  }
  return nullptr;
}

}  // namespace dlgraft::inspect
