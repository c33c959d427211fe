#include "inspect/module.h"

#include "link/detached_image.h"
#include "link/dll_search.h"
#include "pe/names.h"

namespace dlgraft::inspect {
namespace {

Result<void> read_elf(Module& module, const link::Source& source, const arch::Architecture* wanted,
                      link::Programs programs) {
  DLGRAFT_TRY_ASSIGN(link::DetachedImage detached, link::DetachedImage::read(source, wanted, programs));
  module.architecture = &detached.image.architecture();
  module.memory = std::move(detached.memory);
  module.object.emplace(std::move(detached.image), arch::Bias{}, module.path);
  return {};
}

Result<void> read_dll(Module& module, const link::Source& source, const arch::Architecture* wanted) {
  DLGRAFT_TRY(link::read_pe_headers(source, wanted));
  DLGRAFT_TRY_ASSIGN(pe::Image image, pe::Image::of_file(module.file.bytes()));
  module.architecture = arch::for_pe_machine(static_cast<uint16_t>(image.headers().machine));
  Dll& dll = module.dll.emplace(std::move(image));
  DLGRAFT_TRY_ASSIGN(dll.exports, pe::Exports::read(dll.image));
  DLGRAFT_TRY_ASSIGN(dll.imports, pe::read_imports(dll.image));
  return {};
}

}  // namespace

Result<os::Mapping> map_whole(const link::Source& source) {
  if (source.size() == 0) return os::Mapping();
  if (source.file() != nullptr) return os::Mapping::of_file(*source.file(), {}, source.size(), os::read_write);
  DLGRAFT_TRY_ASSIGN(os::Mapping copy, os::Mapping::anonymous(source.size(), os::read_write));
  DLGRAFT_TRY(source.read({}, copy.range().first(source.size())));
  return copy;
}

Result<std::unique_ptr<Module>> Module::read(const link::Source& source, const arch::Architecture* wanted,
                                             link::Programs programs) {
  auto module = std::make_unique<Module>();
  module->path = source.name();
  module->file_id = source.file_info().id;
  DLGRAFT_TRY_ASSIGN(module->format, link::identify(source));
  DLGRAFT_TRY_ASSIGN(module->file, map_whole(source));
  const bool is_elf = module->format == link::Format::elf;
  DLGRAFT_TRY(is_elf ? read_elf(*module, source, wanted, programs) : read_dll(*module, source, wanted));
  return module;
}

std::string_view Module::name() const {
  return object && !object->image.dynamic().soname.empty() ? object->image.dynamic().soname : file_name_of(path);
}

bool Module::has_fixed_address() const {
  return dll ? !dll->image.headers().is_relocatable : file.bytes().read<Elf64_Ehdr>(0)->e_type == ET_EXEC;
}

bool Module::is_program() const {
  return dll ? !dll->image.headers().is_dll : has_fixed_address() || (object->image.dynamic().flags_1 & DF_1_PIE) != 0;
}

const Need* Module::need_for(std::string_view library) const {
  for (const Need& need : needs) {
    if (dll ? pe::same_name(need.name, library) : need.name == library) return &need;
  }
  return nullptr;
}

}  // namespace dlgraft::inspect
