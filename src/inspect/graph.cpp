#include "inspect/graph.h"

#include <unordered_set>

#include "arch/native.h"
#include "link/dll_search.h"
#include "link/order.h"
#include "link/system_libraries.h"
#include "pe/names.h"
#include "win32/unsupported.h"

namespace dlgraft::inspect {
namespace {

using link::Format;

// Far enough apart that an address shows whose it is.
constexpr uint64_t module_spacing = uint64_t{1} << 24;

link::SearchSettings settings_for(const arch::Architecture& architecture, const GraphOptions& options) {
  if (!options.sysroot && &architecture == &arch::native()) {
    return link::SearchSettings::of_process(options.search_folders);
  }
  link::SearchSettings settings{.architecture = &architecture, .option_folders = options.search_folders};
  if (options.sysroot) {
    settings.sysroot = *options.sysroot;
  } else {
    settings.library_path = link::SearchSettings::of_process({}).library_path;
  }
  return settings;
}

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
    if (seen.insert(key_of(name, module.format)).second) needs.push_back({std::string(name), kind});
  };
  if (module.object) {
    for (const auto& [name, kind] : module.object->image.dynamic().dependencies) add(name, kind_of(kind));
    return needs;
  }
  for (const pe::ImportedDll& dll : module.dll->imports) {
    add(dll.name, dll.is_delayed ? Need::Kind::delayed : Need::Kind::needed);
  }
  const auto exports = module.dll->exports.list();
  if (!exports) return needs;
  for (const pe::NamedExport& entry : *exports) {
    if (const auto forwarder = pe::Forwarder::parse(entry.forwarder)) add(forwarder->dll, Need::Kind::forwarded);
  }
  return needs;
}

std::vector<const Module*> breadth_first(const Module& root) {
  return link::lookup_order(root, [](const Module& module) {
    std::vector<const Module*> dependencies;
    for (const Need& need : module.needs) {
      if (need.module != nullptr) dependencies.push_back(need.module);
    }
    return dependencies;
  });
}

}  // namespace

Result<link::Found> open_library(const std::string& name, const GraphOptions& options) {
  if (name.find('/') != std::string::npos || os::file_info(name.c_str()) || os::link_target(name.c_str())) {
    DLGRAFT_TRY_ASSIGN(link::Source source, about(name, link::Source::open(name)));
    return link::Found{std::move(source), link::SearchRule::path};
  }
  auto found = link::Search(settings_for(arch::native(), options)).find(name, nullptr);
  if (found) return found;
  if (auto dll = link::find_dll(name, nullptr, settings_for(arch::native(), options))) return dll;
  for (const arch::Architecture* architecture : {&arch::x86_64, &arch::aarch64}) {
    if (architecture == &arch::native()) continue;
    auto foreign = link::Search(settings_for(*architecture, options)).find(name, nullptr);
    if (foreign) return foreign;
  }
  return found;
}

Result<std::unique_ptr<Graph>> Graph::read(const std::string& library, GraphOptions options) {
  std::unique_ptr<Graph> graph(new Graph(std::move(options)));
  DLGRAFT_TRY(graph->read_host());
  DLGRAFT_TRY(graph->read_root(library));
  DLGRAFT_TRY(graph->assign_addresses());
  graph->order_scope();
  return graph;
}

Result<void> Graph::read_host() {
  const std::string& path = options_.host;
  if (path.empty()) return {};
  DLGRAFT_TRY_ASSIGN(const link::Source source, about(path, link::Source::open(path)));
  DLGRAFT_TRY_ASSIGN(auto module, about(path, Module::read(source, nullptr, link::Programs::allowed)));
  if (!module->object) return bad_image("a host must be a Linux program").about(path);
  architecture_ = module->architecture;
  search_.emplace(settings_for(*architecture_, options_));
  host_ = &adopt(std::move(module), nullptr);
  read_needs();
  host_modules_ = breadth_first(*host_);
  return {};
}

Result<void> Graph::read_root(const std::string& library) {
  const auto parent = host_ != nullptr ? host_->requester : nullptr;
  auto found = open_library(library, options_);
  if (host_ != nullptr && (!found || found->rule != link::SearchRule::path)) {
    auto by_host = search_->find(library, parent.get());
    if (by_host || !found) found = std::move(by_host);
  }
  if (!found) return found.take_error();
  const link::Source& source = found->source;
  DLGRAFT_TRY_ASSIGN(auto module, about(source.name(), Module::read(source, architecture_, link::Programs::allowed)));
  module->rule = found->rule;
  if (host_ == nullptr) {
    architecture_ = module->architecture;
    search_.emplace(settings_for(*architecture_, options_));
    Need libc{"libc.so.6"};
    if (module->object) satisfy(libc, Format::elf, nullptr);
    read_needs();
    if (libc.module != nullptr) host_modules_ = breadth_first(*libc.module);
  }
  for (const auto& loaded : modules_) {
    loaded->belongs_to_host = true;
    if (loaded->file_id == module->file_id) root_ = loaded.get();
  }
  if (root_ == nullptr) root_ = &adopt(std::move(module), parent);
  read_needs();
  group_ = breadth_first(*root_);
  return {};
}

Module& Graph::adopt(std::unique_ptr<Module> module, std::shared_ptr<const link::Requester> parent) {
  const bool is_program = module->is_program() && parent == nullptr;
  // The system loader learns a program's path from the kernel, which has followed its links.
  const std::string path =
      is_program ? os::real_path(module->path.c_str()).value_or(module->path) : os::absolute_path(module->path);
  auto requester =
      link::Requester::of(module->path, std::string(directory_of(path)),
                          module->object ? module->object->image.dynamic() : elf::Dynamic{}, std::move(parent));
  requester.is_program = is_program && !options_.host.empty();
  module->requester = std::make_shared<link::Requester>(std::move(requester));
  by_name_.emplace(key_of(module->name(), module->format), module.get());
  if (module->object) by_object_[&*module->object] = module.get();
  return *modules_.emplace_back(std::move(module));
}

// Breadth first, which decides whose search paths find a library that several need.
void Graph::read_needs() {
  while (modules_with_needs_ < modules_.size()) {
    Module& module = *modules_[modules_with_needs_++];
    module.needs = needs_of(module);
    for (Need& need : module.needs) satisfy(need, module.format, module.requester);
  }
}

Result<link::Found> Graph::find_file(const std::string& name, Format format, const link::Requester* requester) const {
  if (name.empty()) return bad_image("a dependency has no name");
  if (requester != nullptr && requester->depth >= link::max_dependency_depth) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, Untrusted{name}, ": it lies deeper than the limit of ",
                link::max_dependency_depth);
  }
  if (format == Format::pe) {
    const char* const objection = win32::why_dll_is_unsupported(name);
    if (objection != nullptr) return fail(DLGRAFT_ERROR_UNSUPPORTED, objection).about(name);
    return link::find_dll(name, requester, settings_for(*architecture_, options_));
  }
  // The parts of glibc, and libgcc_s, are the system's, whatever the search paths say.
  const bool is_the_hosts_turn = root_ == nullptr && host_ != nullptr;
  if (is_the_hosts_turn || !link::is_always_shared(link::system_role(name))) return search_->find(name, requester);
  link::SearchSettings plain = settings_for(*architecture_, options_);
  plain.option_folders = {};
  auto found = link::Search(plain).find(name, host_ != nullptr ? host_->requester.get() : nullptr);
  return found ? std::move(found) : search_->find(name, requester);
}

void Graph::satisfy(Need& need, Format format, const std::shared_ptr<const link::Requester>& requester) {
  const std::string key = key_of(need.name, format);
  if (format == Format::pe) need.provider = win32::provider_of(need.name);
  if (need.provider) return;
  if (const auto known = by_name_.find(key); known != by_name_.end()) {
    need.module = known->second;
    return;
  }
  const auto find = [&]() -> Result<const Module*> {
    DLGRAFT_TRY_ASSIGN(const link::Found found, find_file(need.name, format, requester.get()));
    for (const auto& loaded : modules_) {
      if (loaded->file_id == found.source.file_info().id && loaded->format == format) return loaded.get();
    }
    const std::string& path = found.source.name();
    DLGRAFT_TRY_ASSIGN(auto module, about(path, Module::read(found.source, architecture_, link::Programs::refused)));
    if (module->format != format) {
      return bad_image(module->dll ? "it is a Windows DLL, not an ELF library" : "it is an ELF file, not a DLL")
          .about(path);
    }
    module->rule = found.rule;
    return &adopt(std::move(module), requester);
  };
  if (auto module = find()) {
    need.module = *module;
    if (need.name.find('$') == std::string::npos) by_name_[key] = *module;
  } else {
    need.failure = module.take_error();
  }
}

Result<void> Graph::assign_addresses() {
  const uint64_t page = architecture_->load_address.smallest_page;
  Address next = options_.base.value_or(default_base);
  if (next.value % page != 0) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the base ", Hex{next.value}, " is no multiple of the page size, ",
                Hex{page});
  }
  const auto place = [&](Module& module) {
    const LinkAddress start = module.dll ? LinkAddress() : align_down(module.object->image.layout().start(), page);
    const LinkAddress end =
        module.dll ? LinkAddress(module.dll->image.headers().image_size) : module.object->image.layout().end();
    arch::Bias& bias = module.dll ? module.dll->bias : module.object->bias;
    if (module.has_fixed_address()) {
      bias = {module.dll ? module.dll->image.headers().image_base : 0};
    } else {
      bias = arch::bias_between(start, next);
      next = align_up(next + (end - start), module_spacing);
    }
  };
  for (const bool roots_turn : {true, false}) {
    for (const auto& module : modules_) {
      if ((module.get() == root_) == roots_turn) place(*module);
    }
  }
  return {};
}

void Graph::order_scope() {
  std::vector<const link::Object*> objects;
  PointerSet seen;
  const auto add = [&](const Module* module) {
    if (module != nullptr && module->object && seen.insert(module)) objects.push_back(&*module->object);
  };
  for (const auto* modules : {&host_modules_, &group_}) {
    for (const Module* module : *modules) {
      for (const Need& need : module->needs) {
        if (need.kind != Need::Kind::needed) add(need.module);
      }
      add(module);
    }
  }
  const size_t lookups = root_->object ? root_->object->image.symbols().all().size() : 0;
  scope_ = link::Scope(std::move(objects), lookups);
}

link::Binding Graph::bind(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) const {
  const elf::SymbolTable& symbols = importer.image.symbols();
  const elf::SymbolQuery query(symbols.name_of(symbol), purpose, symbols.version_of(symbol));
  if ((importer.image.dynamic().flags & DF_SYMBOLIC) != 0) {
    if (const elf::Symbol* own = symbols.find(query)) return link::Binding::to({&importer, own});
  }
  if (const link::Definition definition = scope_.find(query)) return link::Binding::to(definition);
  return {elf::binding_of(symbol) == STB_WEAK ? link::Binding::Kind::absent : link::Binding::Kind::unresolved, 0, {}};
}

std::vector<std::string> Graph::later_copies(const Module& module) const {
  if (module.belongs_to_host) return {};
  return search_->later_copies(module.path, module.requester->parent.get());
}

}  // namespace dlgraft::inspect
