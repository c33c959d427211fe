#include "base/demangle.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/offline.h"
#include "cli/output.h"
#include "inspect/symbol_listing.h"

namespace dlgraft::cli {
namespace {

using inspect::ListedSymbol;
using inspect::ListedTable;
using enum Table::Align;

class Names {
 public:
  explicit Names(const Arguments& arguments) : demangles_(arguments.has("--demangle")) {}

  std::string shown(std::string_view name) const { return printable(demangles_ ? demangle(name) : name); }
  void write(JsonWriter& json, std::optional<std::string_view> name) const {
    json.field("name", name);
    if (demangles_) json.field("demangled", name ? std::optional(demangle(*name)) : std::nullopt);
  }

 private:
  bool demangles_;
};

void print_title(std::string_view title, size_t count, bool is_first) {
  print(is_first ? "" : "\n", styled(printable(title), Style::bold), ": ", counted(count, "symbol"), "\n");
}

void print_table(const ListedTable& listed, size_t address_digits, const Names& names) {
  Table table({{"Num", right},
               {"Value"},
               {"Size", right},
               {"Type"},
               {"Bind"},
               {"Vis"},
               {"Section"},
               {"Version"},
               {"Library"},
               {"Name"}});
  for (const ListedSymbol& symbol : listed.symbols) {
    const std::string version = concat(symbol.is_default_version ? "@@" : "@", Untrusted{symbol.version});
    table.add({concat(symbol.number), hex_digits(symbol.value, address_digits), concat(symbol.size), symbol.type,
               symbol.binding, std::string(symbol.visibility), printable(symbol.section),
               symbol.version.empty() ? "-" : version, symbol.library.empty() ? "-" : printable(symbol.library),
               names.shown(symbol.name)});
  }
  table.print();
}

void write_symbol(JsonWriter& json, const ListedTable& table, const ListedSymbol& symbol, const Names& names) {
  json.field("table", table.is_dynamic ? ".dynsym" : ".symtab");
  json.field("number", symbol.number);
  json.field("value", Hex{symbol.value});
  json.field("size", symbol.size);
  json.field("type", symbol.type);
  json.field("binding", symbol.binding);
  json.field("visibility", symbol.visibility);
  json.field("section", symbol.section);
  json.field("version", unless_empty(symbol.version));
  json.field("default_version", symbol.is_default_version);
  json.field("library", unless_empty(symbol.library));
  names.write(json, symbol.name);
}

Result<void> show_elf(const link::Source& source, inspect::GraphOptions options, const Arguments& arguments) {
  const std::string path(source.name());
  DLGRAFT_TRY_ASSIGN(const os::Mapping bytes, about(path, link::map_whole(source)));
  // An archive has no table of its own, so it is listed as the library that it is linked into.
  const bool is_archive = !source.head().as_text().starts_with(elf::magic);
  options.keeps_debug_info = is_archive;
  // An object file's own table says all. Linking it would only cost time.
  const bool needs_graph = is_archive || !link::is_object_code(source);
  auto graph = needs_graph ? inspect::Graph::read(path, options) : std::unique_ptr<inspect::Graph>();
  // A library that cannot be linked, such as one for another CPU, needs no graph while it has its sections.
  if (!graph && (is_archive || !options.host.empty())) return graph.take_error();
  const objects::Link* const linked = is_archive ? (*graph)->root().object_link.get() : nullptr;
  auto file = about(path, inspect::ElfFile::open(linked != nullptr ? linked->image.range().first(linked->image_size)
                                                                   : bytes.range().first(source.size())));
  if (!graph && (!file || file->sections().empty())) return graph.take_error();
  if (!file) return file.take_error();
  if (!needs_graph && file->sections().empty()) return bad_image("it is an object file with no sections").about(path);
  DLGRAFT_TRY_ASSIGN(auto tables, about(path, inspect::list_symbols(*file, graph ? graph->get() : nullptr)));
  if (arguments.has("--dynamic")) std::erase_if(tables, [](const ListedTable& table) { return !table.is_dynamic; });

  const Names names(arguments);
  const bool is_32_bit = source.head().read<uint8_t>(elf::ei_class) == elf::elfclass32;
  if (!arguments.has("--json")) {
    for (const ListedTable& table : tables) {
      print_title(table.name, table.symbols.size(), &table == tables.data());
      print_table(table, is_32_bit ? 8 : 16, names);
    }
    if (tables.empty())
      print_error(concat(Untrusted{path}, ": it has no ", arguments.has("--dynamic") ? "dynamic " : "", "symbols"));
    return {};
  }
  print_report(true, [&](JsonWriter& json) {
    json.field("path", path);
    json.field("format", "elf");
    json.array("symbols", [&] {
      for (const ListedTable& table : tables) {
        for (const ListedSymbol& symbol : table.symbols) json.object([&] { write_symbol(json, table, symbol, names); });
      }
    });
  });
  return {};
}

std::string_view section_of(const pe::NamedExport& entry, const pe::Headers& headers) {
  const pe::Section* section = entry.forwarder.empty() ? headers.section_at(entry.address) : nullptr;
  return section != nullptr ? std::string_view(section->name) : std::string_view();
}

std::string_view type_of(const pe::NamedExport& entry, const pe::Headers& headers) {
  if (!entry.forwarder.empty()) return "FORWARDER";
  return headers.is_code(entry.address) ? "FUNC" : "OBJECT";
}

void print_dll(const inspect::Dll& dll, std::span<const pe::NamedExport> exports, const Names& names) {
  const pe::Headers& headers = dll.image.headers();
  Table imported({{"Slot"}, {"Bound"}, {"Library"}, {"Name"}});
  size_t count = 0;
  for (const pe::ImportedDll& library : dll.imports) {
    count += library.imports.size();
    for (const pe::Import& import : library.imports) {
      imported.add({hex_digits(import.slot.value, 8), library.is_delayed ? "delayed" : "at load",
                    printable(library.name), names.shown(import.symbol.text())});
    }
  }
  print_title("Imports", count, true);
  if (count != 0) imported.print();
  Table exported({{"Ordinal", right}, {"Value"}, {"Type"}, {"Section"}, {"Name"}});
  for (const pe::NamedExport& entry : exports) {
    const std::string_view section = section_of(entry, headers);
    exported.add({concat(entry.ordinal), hex_digits(entry.address.value, 8), std::string(type_of(entry, headers)),
                  section.empty() ? "-" : printable(section),
                  concat(names.shown(pe::SymbolName{entry.name, entry.ordinal}.text()),
                         entry.forwarder.empty() ? "" : " -> ", Untrusted{entry.forwarder})});
  }
  print_title("Exports", exports.size(), false);
  if (!exports.empty()) exported.print();
}

void write_import(JsonWriter& json, const pe::ImportedDll& library, const pe::Import& import, const Names& names) {
  json.field("slot", Hex{import.slot.value});
  json.field("delayed", library.is_delayed);
  json.field("library", library.name);
  json.field("ordinal", import.symbol.is_ordinal() ? std::optional(import.symbol.ordinal) : std::nullopt);
  names.write(json, unless_empty(import.symbol.name));
}

void write_export(JsonWriter& json, const pe::NamedExport& entry, const pe::Headers& headers, const Names& names) {
  json.field("ordinal", entry.ordinal);
  json.field("value", Hex{entry.address.value});
  json.field("type", type_of(entry, headers));
  json.field("section", unless_empty(section_of(entry, headers)));
  json.field("forwarder", unless_empty(entry.forwarder));
  names.write(json, unless_empty(entry.name));
}

Result<void> show_dll(const link::Source& source, const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const auto module, inspect::Module::read(source, nullptr, link::Programs::allowed));
  const inspect::Dll& dll = *module->dll;
  DLGRAFT_TRY_ASSIGN(const std::vector<pe::NamedExport> exports, dll.exports.list());
  const Names names(arguments);
  if (!arguments.has("--json")) {
    print_dll(dll, exports, names);
    return {};
  }
  print_report(true, [&](JsonWriter& json) {
    json.field("path", module->path());
    json.field("format", "pe");
    json.array("imports", [&] {
      for (const pe::ImportedDll& library : dll.imports) {
        for (const pe::Import& import : library.imports)
          json.object([&] { write_import(json, library, import, names); });
      }
    });
    json.array("exports", [&] {
      for (const auto& entry : exports) json.object([&] { write_export(json, entry, dll.image.headers(), names); });
    });
  });
  return {};
}

Result<int> run_symbols(const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const inspect::GraphOptions options, graph_options(arguments));
  DLGRAFT_TRY_ASSIGN(const link::Found found, inspect::open_library(arguments.value("LIB"), options));
  const link::Source& source = found.source;
  DLGRAFT_TRY_ASSIGN(const link::Format format,
                     link::is_object_code(source) ? link::Format::elf : about(source.name(), link::identify(source)));
  DLGRAFT_TRY(format == link::Format::elf ? show_elf(source, options, arguments)
                                          : about(source.name(), show_dll(source, arguments)));
  return exit_success;
}

}  // namespace

Command symbols_command() {
  return {
      .name = "symbols",
      .summary = "List an ELF file's symbols, or a DLL's imports and exports",
      .description =
          "Lists .dynsym and .symtab of any ELF file, 32-bit ones and object files too, with each symbol's version "
          "and the library that an import comes from. For a DLL it lists the imports and the exports. Names are "
          "never cut short.",
      .parameters = with_options(option::for_reading | option::demangle,
                                 {library_operand(Occurs::once), {.name = "--dynamic", .help = "Leave out .symtab"}}),
      .examples = {{"dlgraft symbols libstdc++.so.6 --demangle", "List the C++ library's symbols, readably"},
                   {"dlgraft symbols ./zlib1.dll", "List what a DLL imports and exports"}},
      .run = run_symbols};
}

}  // namespace dlgraft::cli
