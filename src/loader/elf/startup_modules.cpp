#include "loader/elf/startup_modules.h"

namespace dlgraft::loader {

Result<std::unique_ptr<StartupModules>> StartupModules::read() {
  auto modules = std::make_unique<StartupModules>();
  auto& libraries = modules->libraries_;
  libraries.reserve(8);
  const auto add = [&](const platform::HostModule& running) -> Result<bool> {
    auto library = HostLibrary::read(running);
    if (library) {
      libraries.push_back(std::move(*library));
    } else if (libraries.empty() || platform::has_export_table()) {
      return library.take_error().about(libraries.empty() ? "the host program" : "the export table");
    }
    return false;
  };
  DLGRAFT_TRY(platform::with_modules_held([&](platform::ModuleCounts counts) -> Result<void> {
    DLGRAFT_TRY(platform::for_each_module(add));
    const size_t listed = libraries.size();
    modules->drop_late_modules();
    if (libraries.size() == listed) modules->counts_if_alone_ = counts;
    return {};
  }));
  return modules;
}

// Those that were loaded with the program are listed first, in the order of the global scope.
void StartupModules::drop_late_modules() {
  size_t count = platform::has_export_table() ? libraries_.size() : 1;
  for (size_t index = 0; index < count; ++index) {
    HostLibrary& user = *libraries_[index];
    user.dependencies_.reserve(user.image.dynamic().dependencies.size());
    for (const elf::Dependency& dependency : user.image.dynamic().dependencies) {
      auto found =
          std::ranges::find_if(libraries_, [&](const auto& other) { return other->name() == dependency.name; });
      if (found == libraries_.end()) {
        // DT_NEEDED has a path, or another name than the soname.
        const std::string_view file_name = user.system->canonical_name(file_name_of(dependency.name));
        found = std::ranges::find_if(libraries_, [&](const auto& other) {
          return other->name() == file_name || other->has_file_name(file_name);
        });
      }
      if (found == libraries_.end()) continue;
      count = std::max(count, static_cast<size_t>(found - libraries_.begin()) + 1);
      user.dependencies_.push_back(found->get());
    }
  }
  libraries_.resize(count);
  global_scope_.reserve(count);
  for (const auto& library : libraries_) {
    library->is_initial_ = true;
    global_scope_.push_back(library.get());
  }
}

HostLibrary* StartupModules::find_by_address(Address address) const {
  for (const auto& library : libraries_) {
    if (library->holds(address)) return library.get();
  }
  return nullptr;
}

link::Definition StartupModules::find_in_system(std::string_view name) const {
  const elf::SymbolQuery query(name);
  for (const link::Object* object : global_scope_) {
    const elf::Symbol* symbol = object->role == link::SystemRole::core ? object->image.symbols().find(query) : nullptr;
    if (symbol != nullptr) return {object, symbol};
  }
  return {};
}

}  // namespace dlgraft::loader
