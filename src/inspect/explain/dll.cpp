#include "inspect/dll_binding.h"
#include "inspect/explain/formats.h"
#include "inspect/explain/formulas.h"
#include "pe/relocations.h"

namespace dlgraft::inspect::explain {
namespace {

// The image's words as a loader would find them: changed by earlier rows.
class Words {
 public:
  explicit Words(const pe::Image& image) : image_(image) {}

  uint64_t read(LinkAddress place, size_t width) const {
    if (const auto changed = changed_.find(place); changed != changed_.end()) return changed->second;
    const Bytes bytes = image_.from(place);
    uint64_t word = 0;
    if (!bytes.empty()) std::memcpy(&word, bytes.data(), std::min(width, bytes.size()));
    return word;
  }
  void write(LinkAddress place, uint64_t word) { changed_[place] = word; }

 private:
  const pe::Image& image_;
  std::map<LinkAddress, uint64_t> changed_;
};

Index intern(Explanation& explanation, Rule rule) {
  std::vector<Rule>& rules = explanation.rules;
  const auto found = std::ranges::find_if(rules, [&](const Rule& other) {
    return other.type == rule.type && other.status == rule.status && other.meaning == rule.meaning;
  });
  const auto index = static_cast<Index>(found - rules.begin());
  if (found == rules.end()) rules.push_back(std::move(rule));
  return index;
}

void read_layout(const Dll& dll, Explanation& explanation) {
  const pe::Headers& headers = dll.image.headers();
  explanation.mappings.push_back({{LinkAddress(), headers.headers_size}, FileOffset(), headers.headers_size});
  explanation.sections.push_back({{LinkAddress(), headers.headers_size}, "(headers)"});
  for (const pe::Section& section : headers.sections) {
    const Range range{section.address, section.size};
    explanation.mappings.push_back(
        {range, section.file_offset, section.file_size, true, section.is_writable(), section.is_executable()});
    explanation.sections.push_back({range, section.name});
  }
  if (const auto exports = dll.exports.list()) {
    for (const pe::NamedExport& entry : *exports) {
      if (entry.forwarder.empty() && !entry.name.empty()) {
        explanation.symbols.push_back({{entry.address, 0}, std::string(entry.name)});
      }
    }
  }
  explanation.image_base = headers.image_base;
  explanation.bias = explanation.base.value - headers.image_base;
  explanation.bias_methods = {{"base - ImageBase", concat(Hex{explanation.base.value}, " - ", Hex{headers.image_base}),
                               explanation.bias, headers.is_relocatable ? "" : "it cannot be moved"}};
}

Result<void> add_base_relocations(const pe::Image& image, Words& words, Explanation& explanation) {
  return pe::for_each_relocation(image, [&](const pe::Relocation& relocation) {
    const uint64_t word = words.read(relocation.place, relocation.width());
    const auto width = static_cast<uint8_t>(relocation.width());
    const Row row{.place = relocation.place,
                  .rule = intern(explanation, base_relocation_rule(relocation.type_name(), width)),
                  .addend = static_cast<int64_t>(word),
                  .before = {word},
                  .value = relocation.applied_to(word, explanation.bias),
                  .target = LinkAddress(word - image.headers().image_base)};
    words.write(row.place, row.value);
    explanation.rows.push_back(row);
  });
}

void add_imports(const Graph& graph, const Words& words, LibraryList& libraries, Explanation& explanation) {
  const Module& module = graph.root();
  for (uint32_t origin = 0; origin < module.dll->imports.size(); ++origin) {
    const pe::ImportedDll& dll = module.dll->imports[origin];
    for (const pe::Import& import : dll.imports) {
      const DllBinding binding = bind_import(graph, module, dll.name, import.symbol);
      Reference reference{.name = import.symbol.text(), .origin = origin};
      SymbolUse use = SymbolUse::unresolved;
      if (binding.kind == DllBinding::Kind::built_in) use = SymbolUse::built_in;
      if (binding.kind == DllBinding::Kind::exported) {
        use = SymbolUse::known;
        reference.value = (binding.hops.back().need->module->dll->bias + binding.address).value;
      }
      if (use != SymbolUse::unresolved) reference.provider = libraries.index_of(*binding.hops.back().need);
      explanation.rows.push_back({.place = import.slot,
                                  .rule = intern(explanation, import_rule(dll.is_delayed, use)),
                                  .reference = static_cast<Index>(explanation.references.size()),
                                  .before = {words.read(import.slot, sizeof(uint64_t))},
                                  .value = reference.value.value_or(0)});
      explanation.references.push_back(std::move(reference));
    }
  }
}

}  // namespace

Result<void> explain_dll(const Graph& graph, LibraryList& libraries, Explanation& explanation) {
  const Dll& dll = *graph.root().dll;
  read_layout(dll, explanation);
  Words words(dll.image);
  DLGRAFT_TRY(add_base_relocations(dll.image, words, explanation));
  add_imports(graph, words, libraries, explanation);
  return {};
}

}  // namespace dlgraft::inspect::explain
