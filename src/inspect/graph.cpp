#include "inspect/graph.h"

#include "inspect/systems.h"
#include "link/bridging.h"
#include "link/order.h"
#include "link/pe/binder.h"
#include "link/pe/redistributable.h"
#include "link/pe/search.h"
#include "link/problems.h"
#include "objects/link.h"
#include "pe/names.h"
#include "windows/runtime.h"

namespace dlgraft::inspect {
namespace {

using link::Format;

std::string key_of(std::string_view name, Format format) {
  return format == Format::pe ? "dll/" + pe::lower_case(name) : concat("elf/", name);
}

Need::Kind kind_of(elf::DependencyKind kind) {
  if (kind == elf::DependencyKind::needed) return Need::Kind::needed;
  return kind == elf::DependencyKind::filtee ? Need::Kind::filtee : Need::Kind::optional_filtee;
}

std::vector<Need> needs_of(const Module& module) {
  std::vector<Need> needs;
  std::unordered_set<std::string> seen;
  const auto add = [&](std::string_view name, Need::Kind kind) {
    if (seen.insert(key_of(name, module.format())).second) needs.push_back({std::string(name), kind});
  };
  if (module.object) {
    for (const auto& [name, kind] : module.object->image.dynamic().dependencies) add(name, kind_of(kind));
    for (const std::string_view name : link::implied_dependencies(*module.object)) {
      if (!name.empty()) add(name, Need::Kind::needed);
    }
    return needs;
  }
  for (const pe::ImportedDll& dll : module.dll->imports) {
    add(dll.name, dll.is_delayed ? Need::Kind::delayed : Need::Kind::needed);
  }
  for (const pe::Forwarder& forwarder : module.dll->exports.forwarders()) add(forwarder.dll, Need::Kind::forwarded);
  return needs;
}

std::vector<const Module*> breadth_first(const Module& root) {
  const auto order = link::lookup_order(root, [](const Module& module) {
    std::vector<const Module*> dependencies;
    for (const Need& need : module.needs) {
      if (need.module != nullptr) dependencies.push_back(need.module);
    }
    return dependencies;
  });
  return {order.begin(), order.end()};
}

// For a part of the C runtime.
std::string_view runtime_name_of(const Module& module) {
  const platform::SystemProfile& system = *module.object->system;
  return system.is_one_file() ? system.libc : std::string_view(module.name());
}

Need& need_of(link::Module& importer, std::string_view name) {
  return const_cast<Need&>(*static_cast<Module&>(importer).need_for(name));
}

// Null if it cannot be read, or does not tell.
const platform::SystemProfile* system_of_library(const std::string& name, const GraphOptions& options) {
  const auto found = open_library(name, options);
  if (!found) return nullptr;
  const auto module = Module::read(found->source, nullptr, link::Programs::allowed);
  return module ? (*module)->system() : nullptr;
}

}  // namespace

Error error_for(const Module& importer, const Need& need) {
  Error error = link::dependency_error(*need.failure, *importer.requester());
  return importer.dll ? link::with_advice_on_runtime(std::move(error), need.name, *importer.dll) : error;
}

Result<std::unique_ptr<Graph>> Graph::read(const std::string& library, GraphOptions options) {
  std::unique_ptr<Graph> graph(new Graph(std::move(options)));
  DLGRAFT_TRY(graph->read_host(library));
  DLGRAFT_TRY_ASSIGN(graph->root_, graph->read_root(library));
  DLGRAFT_TRY(graph->walk());
  graph->group_ = breadth_first(*graph->root_);
  DLGRAFT_TRY(graph->assign_addresses());
  graph->order_scope();
  return graph;
}

Result<void> Graph::read_host(const std::string& library) {
  const std::string& path = options_.host;
  if (path.empty()) return {};
  DLGRAFT_TRY_ASSIGN(const link::Source source, about(path, link::Source::open(path)));
  DLGRAFT_TRY_ASSIGN(HostProgram host, about(path, HostProgram::read(source)));
  // Without an export table, a static program does not tell its C library.
  if (host.is_static && host.system == nullptr) host.system = system_of_library(library, options_);
  choose_system(host.system, *host.program);
  for (auto& stand_in : host.stand_ins) stand_in->object->settle({}, *options_.system);
  is_host_static_ = host.is_static;
  has_export_table_ = !host.stand_ins.empty();
  has_pe_backend_ = host.has_pe_backend;
  architecture_ = host.program->architecture;
  link::SearchSettings settings = settings_for(*architecture_, options_);
  settings.loader_prefix = platform::prefix_of_loader(interpreter_of(*host.program));
  search_.emplace(settings);
  DLGRAFT_TRY_ASSIGN(host_, adopt(std::move(host.program), nullptr));
  for (auto& stand_in : host.stand_ins) DLGRAFT_TRY(adopt(std::move(stand_in), host_->requester()));
  DLGRAFT_TRY(walk());
  for (const auto& module : modules_) {
    module->is_host_ = true;
    if (!module->is_stand_in) continue;
    // They follow the program in the global scope, as if it needed each.
    host_->add_dependency(*module);
    host_->needs.push_back({std::string(module->name()), Need::Kind::needed, module.get()});
  }
  host_modules_ = breadth_first(*host_);
  if (options_.has_new_namespace) enter_new_namespace();
  return {};
}

void Graph::enter_new_namespace() {
  const auto is_unseen = [](const Module* module) {
    return !module->object || !is_taken_from_host(module->object->role);
  };
  std::erase_if(host_modules_, is_unseen);
  std::erase_if(by_name_, [&](const auto& named) { return is_unseen(named.second); });
}

// A new namespace has its own copy of a host's file, unless that is a part of the C or C++ runtime.
Module* Graph::module_of_file(const std::optional<link::FileKey>& key) const {
  for (const auto& module : modules_) {
    const bool is_system = module->object && module->object->role != link::SystemRole::none;
    if (module->file_key == key && (!options_.has_new_namespace || !module->is_host() || is_system))
      return module.get();
  }
  return nullptr;
}

Result<void> Graph::read_globals(const link::SharedRequester& parent) {
  for (const std::string& name : options_.global_libraries) {
    const auto found = open_library(name, options_);
    const bool is_path = found && found->rule == link::SearchRule::path;
    Module* module = nullptr;
    if (is_path && link::is_object_code(found->source)) {
      DLGRAFT_TRY_ASSIGN(auto linked, about(name, read_objects(found->source)));
      DLGRAFT_TRY_ASSIGN(module, adopt(std::move(linked), parent));
    } else {
      const bool is_here = is_path && name.find('/') == std::string::npos;
      DLGRAFT_TRY_ASSIGN(module, find_module(is_here ? "./" + name : name, Format::elf, parent));
    }
    if (!module->object) return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name}, ": it cannot be global");
    DLGRAFT_TRY(walk());
    for (const Module* member : breadth_first(*module)) globals_.push_back(member);
  }
  return {};
}

// For the first module, which was read before the system was known.
void Graph::choose_system(const platform::SystemProfile* known, Module& module) {
  const platform::SystemProfile*& system = options_.system;
  if (system == nullptr) system = known;
  if (system == nullptr && options_.sysroot) system = system_of_sysroot(settings_for(*module.architecture, options_));
  if (system == nullptr && module.object && !options_.bridges) system = platform::system_of(module.object->image);
  if (system == nullptr) system = &platform::native_profile();
  if (module.object) module.object->settle({}, *system);
}

Result<Module*> Graph::read_root(const std::string& library) {
  const auto parent = host_ != nullptr ? host_->requester() : nullptr;
  auto found = open_library(library, options_);
  if (host_ != nullptr && (!found || found->rule != link::SearchRule::path)) {
    if (is_static_runtime(library)) return find_stand_in(options_.system->canonical_name(library));
    auto by_host = search_->find(library, parent.get());
    if (by_host || !found) found = std::move(by_host);
  }
  if (!found) return found.take_error();
  const link::Source& source = found->source;
  DLGRAFT_TRY_ASSIGN(auto module,
                     about(source.name(), link::is_object_code(source) ? read_objects(source)
                                                                       : read_module(source, link::Programs::allowed)));
  if (host_ == nullptr) choose_system(nullptr, *module);
  if (is_static_runtime(*module)) return about(source.name(), find_stand_in(runtime_name_of(*module)));
  module->rule = found->rule;
  if (host_ == nullptr) {
    architecture_ = module->architecture;
    search_.emplace(settings_for(*architecture_, options_));
    const auto libc = module->object ? find_module(options_.system->libc, Format::elf, nullptr) : nullptr;
    DLGRAFT_TRY(walk());
    if (libc && *libc != nullptr) host_modules_ = breadth_first(**libc);
    for (const auto& loaded : modules_) loaded->is_host_ = true;
  }
  if (choose_crossing(*module, parent.get())) return find_module(options_.system->libc, Format::elf, parent);
  is_host_read_ = true;
  DLGRAFT_TRY(read_globals(parent));
  Module* const same = module_of_file(module->file_key);
  return same != nullptr ? same : adopt(std::move(module), parent);
}

Result<std::unique_ptr<Module>> Graph::read_module(const link::Source& source, link::Programs programs) const {
  DLGRAFT_TRY_ASSIGN(const Format format, link::identify(source));
  if (format == Format::pe && !has_pe_backend_) return link::no_backend(format);
  return Module::read(source, architecture_, programs,
                      options_.system != nullptr ? *options_.system : platform::native_profile());
}

// Object files do not tell their C library, so they are linked for the host's.
Result<std::unique_ptr<Module>> Graph::read_objects(const link::Source& source) const {
  DLGRAFT_TRY_ASSIGN(auto inputs, objects::read(source, architecture_));
  const platform::SystemProfile* const system = settings_for(*inputs->architecture, options_).system;
  return Module::from_objects(source, std::move(inputs),
                              {system, options_.needed_libraries, options_.keeps_debug_info});
}

// A static host takes no part of the C runtime from a file, whether that is asked for by its name or by its path.
bool Graph::is_static_runtime(std::string_view soname) const {
  return is_host_static_ && is_always_shared(options_.system->role_of(soname));
}

bool Graph::is_static_runtime(const Module& module) const {
  return module.object && is_host_static_ && is_always_shared(module.object->role);
}

bool Graph::choose_crossing(Module& module, const link::Requester* importer) const {
  if (!module.object || !search_->settings().bridges) return false;
  link::choose_crossing(*module.object, importer);
  return link::stands_for_hosts_libc(*module.object);
}

Result<Module*> Graph::find_stand_in(std::string_view soname) const {
  if (const auto own = by_name_.find(key_of(soname, Format::elf)); own != by_name_.end()) return own->second;
  const auto libc = by_name_.find(key_of(options_.system->libc, Format::elf));
  if (libc == by_name_.end()) return link::no_export_table(soname);
  if (options_.system->role_of(soname) != link::SystemRole::merged) return link::second_c_runtime(soname);
  return libc->second;
}

Result<Module*> Graph::adopt(std::unique_ptr<Module> module, link::SharedRequester parent) {
  const bool is_program = module->is_program() && parent == nullptr;
  // The system loader learns a program's path from the kernel, which has followed its links.
  const auto real_path = is_program ? os::real_path(module->path().c_str()) : std::nullopt;
  const arena::String path = os::absolute_path(real_path ? std::string_view(*real_path) : module->path());
  module->set_requester(directory_of(path), std::move(parent), is_program && !options_.host.empty());
  DLGRAFT_TRY(about(module->path(), check_depth(*module)));
  by_name_.emplace(key_of(module->name(), module->format()), module.get());
  add(*modules_.emplace_back(std::move(module)));
  return modules_.back().get();
}

Result<void> Graph::visit(link::Module& visited) {
  auto& module = static_cast<Module&>(visited);
  module.needs = needs_of(module);
  if (module.object) return find_needed(*module.object);
  // Every DLL that it names, and not only those that binding its imports would come to. The order is the binder's.
  bool uses_cxx_runtime = link::needs_microsofts_vcruntime(*module.dll, import_policy_);
  for (const bool is_vcruntimes_turn : {false, true}) {
    for (Need& need : module.needs) {
      if (link::is_vcruntime(need.name) != is_vcruntimes_turn) continue;
      const bool is_forwarded = need.kind == Need::Kind::forwarded;
      DLGRAFT_TRY(follow_dll(module, need, is_forwarded ? link::is_cxx_runtime(*module.dll) : uses_cxx_runtime));
      uses_cxx_runtime |=
          need.kind == Need::Kind::needed && need.module != nullptr && link::is_cxx_runtime(*need.module->dll);
    }
  }
  return {};
}

Result<void> Graph::follow_dll(Module& importer, Need& need, bool uses_cxx_runtime) {
  if (const auto family = link::family_for(windows::windows_runtime(), need.name, uses_cxx_runtime)) {
    need.is_windows = true;
    need.is_built_in = windows::windows_runtime().is_provided(*family);
  } else if (link::provides_dll(import_policy_, need.name)) {
    need.is_provided = true;
  } else if (auto found = find(need.name, importer); !found) {
    return on_missing(importer, need.name, need.kind == Need::Kind::needed, found.take_error());
  }
  return {};
}

Result<void> Graph::on_missing(link::Module& importer, std::string_view name, bool is_required, Error cause) {
  Need& need = need_of(importer, name);
  need.module = nullptr;
  need.failure = std::move(cause);
  need.stops_load |= is_required;
  return {};
}

Result<link::Module*> Graph::locate(std::string_view name, link::Module& importer) {
  Need& need = need_of(importer, name);
  if (need.failure) return *need.failure;
  if (is_host_read_ && importer.as_elf() != nullptr && import_policy_.provides(name)) {
    const auto known = by_name_.find(key_of(name, Format::elf));
    if (known != by_name_.end() && known->second->is_host()) return need.module = known->second;
    need.is_provided = true;
    return nullptr;
  }
  name = link::name_in_host(name, *importer.requester(), *options_.system);
  DLGRAFT_TRY_ASSIGN(need.module, find_module(name, importer.format(), importer.requester()));
  return need.module;
}

Result<link::Module*> Graph::found_for(std::string_view name, const link::Module& asker) {
  const Need& need = *static_cast<const Module&>(asker).need_for(name);
  if (need.failure) return *need.failure;
  return need.module;
}

Result<link::Found> Graph::find_file(std::string_view name, Format format, const link::Requester* requester) const {
  if (format == Format::pe) {
    if (!name.starts_with('/')) DLGRAFT_TRY(windows::windows_runtime().check_is_supported(name));
    return link::find_dll(name, requester, settings_for(*architecture_, options_));
  }
  // The parts of the C runtime are the system's, whatever the search paths say.
  if (options_.system->is_one_file() && name == options_.system->libc)
    return open_whole_libc(search_->settings(), host_);
  const bool is_the_hosts_turn = !is_host_read_ && host_ != nullptr;
  if (!is_the_hosts_turn && !is_always_shared(options_.system->role_of(name))) return search_->find(name, requester);
  // The system loader finds these, and knows of no option.
  link::SearchSettings plain = search_->settings();
  plain.option_folders = {};
  plain.bridges = false;
  auto found = link::Search(plain).find(name, is_the_hosts_turn  ? requester
                                              : host_ != nullptr ? host_->requester().get()
                                                                 : nullptr);
  return found ? std::move(found) : search_->find(name, requester);
}

Result<Module*> Graph::find_module(std::string_view name, Format format, const link::SharedRequester& requester) {
  const bool may_be_runtime =
      format == Format::elf && !link::is_namesake_of_libc(name, requester.get(), *options_.system);
  if (may_be_runtime) name = options_.system->canonical_name(name);
  const std::string key = key_of(name, format);
  const auto is_inapt = [&](const Module& known) {
    return known.object && requester && requester->system && is_other_cxx_runtime(*known.object, *requester->system);
  };
  if (const auto known = by_name_.find(key); known != by_name_.end() && !is_inapt(*known->second)) return known->second;
  if (may_be_runtime && is_static_runtime(name)) return find_stand_in(name);

  DLGRAFT_TRY_ASSIGN(const link::Found found, find_file(name, format, requester.get()));
  Module* module = module_of_file(found.source.key());
  if (module == nullptr) {
    DLGRAFT_TRY_ASSIGN(auto read, about(found.source.name(), read_module(found.source, link::Programs::refused)));
    const bool is_foreign_libc = is_host_read_ && choose_crossing(*read, requester.get());
    if (is_static_runtime(*read)) return about(found.source.name(), find_stand_in(runtime_name_of(*read)));
    // Another copy of the C library stands for the one that the host has.
    const bool is_libc = read->object && read->object->role == link::SystemRole::core && options_.system->is_one_file();
    if ((is_libc || is_foreign_libc) && name != options_.system->libc)
      return find_module(options_.system->libc, format, requester);
    read->rule = found.rule;
    DLGRAFT_TRY_ASSIGN(module, adopt(std::move(read), requester));
  }
  if (name.find('$') == std::string_view::npos) by_name_[key] = module;
  return module;
}

std::unordered_set<const Need*> Graph::first_needs() const {
  std::unordered_set<const Need*> first;
  std::unordered_set<const Module*> found{root_};
  // A library that one importer can do without must not hide that another cannot.
  std::unordered_set<std::string> optional_names;
  std::unordered_set<std::string> required_names;
  for (const Module* module : group_) {
    for (const Need& need : module->needs) {
      auto& names = need.stops_load ? required_names : optional_names;
      if (need.module != nullptr ? found.insert(need.module).second
                                 : names.insert(key_of(need.name, module->format())).second) {
        first.insert(&need);
      }
    }
  }
  return first;
}

std::vector<std::string> Graph::later_copies(const Module& module) const {
  if (module.is_host()) return {};
  return search_->later_copies(module.path(), module.requester()->parent.get());
}

}  // namespace dlgraft::inspect
