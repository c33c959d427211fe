#include "inspect/explain/explain.h"

#include "arch/native.h"
#include "inspect/explain/formats.h"
#include "pe/names.h"

namespace dlgraft::inspect::explain {

Range extent_of(const Module& module) {
  const uint64_t page = module.architecture->load_address.smallest_page;
  if (module.dll) return {LinkAddress(), align_up(module.dll->image.headers().image_size, page)};
  const elf::Layout& layout = module.object->image.layout();
  const LinkAddress start = align_down(layout.start(), page);
  return {start, align_up(layout.end(), page) - start};
}

Address base_of(const Module& module) {
  return (module.dll ? module.dll->bias : module.object->bias) + extent_of(module).address;
}

link::ObjectList lookup_scope(const Graph& graph) {
  const Module& root = graph.root();
  if (root.object && root.is_program()) return link::group_of(*root.object);
  return {graph.scope().begin(), graph.scope().end()};
}

LibraryList::LibraryList(const Graph& graph, std::vector<Library>& libraries)
    : libraries_(libraries), has_host_(!graph.root().is_program()) {
  index_of(graph.root());
  for (uint32_t rank = 0; const link::Object* object : lookup_scope(graph)) {
    const Index index = index_of(Module::of(*object));
    libraries_[index].rank = ++rank;
  }
  for (const auto modules : {graph.group(), has_host_ ? graph.host_modules() : std::span<const Module* const>()}) {
    for (const Module* module : modules) {
      if (module->format() != graph.root().format()) continue;
      std::vector<Index> needs;
      for (const Need& need : module->needs) needs.push_back(index_of(need));
      const Index index = index_of(*module);
      libraries_[index].needs = std::move(needs);
    }
  }
}

Index LibraryList::index_of(const Module& module) {
  const auto [entry, is_new] = modules_.try_emplace(&module, libraries_.size());
  if (is_new) {
    libraries_.push_back({.name = std::string(module.name()),
                          .path = std::string(module.path()),
                          .note = std::string(module.is_stand_in ? in_export_table : link::describe(module.rule)),
                          .base = base_of(module),
                          .belongs_to_host = has_host_ && module.is_host()});
  }
  return entry->second;
}

Index LibraryList::index_of(const Need& need) {
  if (need.module != nullptr) return index_of(*need.module);
  if (need.failure) return without_file(need.name, need.failure->message, true);
  if (need.is_built_in) return without_file(need.name, "built into dlgraft", false);
  return without_file(need.name, "part of Windows, of which dlgraft provides nothing", true);
}

Index LibraryList::without_file(std::string_view name, std::string note, bool is_missing) {
  const auto [entry, is_new] = others_.try_emplace(pe::lower_case(name), libraries_.size());
  if (is_new) libraries_.push_back({.name = std::string(name), .note = std::move(note), .is_missing = is_missing});
  return entry->second;
}

static std::string_view kind_of(const Module& module) {
  if (module.object_link) return module.file.bytes().as_text().starts_with(elf::magic) ? "object" : "archive";
  return module.is_program() ? "program" : "library";
}

Result<Explanation> explain(const Graph& graph) {
  const Module& root = graph.root();
  if (root.is_stand_in) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is ", in_export_table, ", so no load relocates it").about(root.path());
  }
  if (root.object && root.object->image.layout().find(elf::pt_dynamic) == nullptr) {
    return bad_image("it is a static program with no dynamic section, so no loader relocates it").about(root.path());
  }
  Explanation explanation;
  explanation.format = root.dll ? "PE" : "ELF";
  explanation.kind = kind_of(root);
  explanation.architecture = root.architecture->name;
  explanation.file_size = root.file.bytes().size();
  explanation.other_system = root.other_system();
  explanation.page_size = root.architecture->load_address.smallest_page;
  explanation.extent = extent_of(root);
  explanation.base = base_of(root);
  explanation.references.push_back({.provider = 0});
  LibraryList libraries(graph, explanation.libraries);
  DLGRAFT_TRY(about(root.path(), (root.dll ? explain_dll : explain_elf)(graph, libraries, explanation)));
  explanation.index_labels();
  if (root.object_link) {
    DLGRAFT_TRY(about(root.path(), explain_objects(graph, explanation)));
    explanation.index_labels();
  }
  add_notes(graph, explanation);
  return explanation;
}

bool is_native(const Graph& graph) { return graph.root().architecture == &arch::native(); }

}  // namespace dlgraft::inspect::explain
