#include "link/module.h"

#include "link/order.h"
#include "link/scope.h"

namespace dlgraft::link {

Module::Module(Format format, std::string_view path, std::string_view soname, bool is_host)
    : Module(format, path, is_host ? Owner::host : Owner::dlgraft) {
  set_soname(soname);
}

Module::Module(Format format, std::string_view path, Owner owner)
    : is_host_(owner == Owner::host), format_(format), path_(path) {}

void Module::set_soname(std::string_view soname) {
  name_ = arena::String(soname.empty() ? file_name_of(path_) : soname);
}

arena::Vector<Module*> lookup_order(Module& root) {
  return lookup_order(root, [](const Module& module) { return module.dependencies(); });
}

SharedRequester Module::make_requester(std::string_view origin, SharedRequester parent, bool is_program) const {
  const auto requester = arena::make_shared<Requester>();
  requester->name = path_;
  requester->origin = origin;
  if (object_ != nullptr) {
    const elf::Dynamic& dynamic = object_->image.dynamic();
    requester->system = object_->built_for;
    requester->rpath = dynamic.rpath;
    if (dynamic.runpath) requester->runpath.emplace(*dynamic.runpath);
    requester->skips_default_folders = (dynamic.flags_1 & elf::df_1_nodeflib) != 0;
  }
  requester->is_program = is_program;
  requester->depth = parent && !parent->is_program ? parent->depth + 1 : 0;
  requester->parent = std::move(parent);
  return requester;
}

}  // namespace dlgraft::link
